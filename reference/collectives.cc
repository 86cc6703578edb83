// Collectives between the processes of one host, over POSIX shared memory.
// Each is a gather of every rank's bytes, followed by local arithmetic.
#include "collectives.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <random>
#include <vector>

namespace {

constexpr size_t kIdSize = 64;
constexpr size_t kMaxRanks = 8;
constexpr size_t kSlotSize = 1 << 16;

struct Segment {
  std::atomic<uint64_t> arrivals;
  char slots[kMaxRanks][kSlotSize];
};

}  // namespace

struct C_CCLComm_st {
  Segment* segment;
  size_t ranks, rank;
  uint64_t barriers = 0;

  void Barrier() {
    ++segment->arrivals;
    for (++barriers; segment->arrivals < barriers * ranks;) usleep(50);
  }

  // Every rank's `size` bytes, one after another in rank order.
  std::vector<char> Gather(const void* mine, size_t size) {
    std::vector<char> all(size * ranks);
    for (size_t done = 0; done < size; done += kSlotSize) {
      const size_t part = std::min(kSlotSize, size - done);
      std::memcpy(segment->slots[rank], static_cast<const char*>(mine) + done, part);
      Barrier();
      for (size_t r = 0; r < ranks; ++r) std::memcpy(&all[r * size + done], segment->slots[r], part);
      Barrier();
    }
    return all;
  }
};

namespace {

size_t SizeOf(C_DataType type) {
  switch (type) {
    case BOOL: case INT8: case UINT8: return 1;
    case INT16: case UINT16: case FLOAT16: case BFLOAT16: return 2;
    case INT32: case UINT32: case FLOAT32: return 4;
    case COMPLEX128: return 16;
    default: return 8;
  }
}

// Reduces `count` elements across ranks, and keeps `kept` of them from `first` on.
template <typename T>
C_Status ReduceAs(void* in, void* out, size_t count, size_t first, size_t kept, C_CCLReduceOp op,
                  C_CCLComm comm) {
  const std::vector<char> bytes = comm->Gather(in, count * sizeof(T));
  const T* all = reinterpret_cast<const T*>(bytes.data()) + first;
  for (size_t i = 0; i < kept; ++i) {
    T total = all[i];
    for (size_t r = 1; r < comm->ranks; ++r) {
      const T next = all[r * count + i];
      total = op == MAX       ? std::max(total, next)
              : op == MIN     ? std::min(total, next)
              : op == PRODUCT ? total * next
                              : total + next;
    }
    static_cast<T*>(out)[i] = op == AVG ? total / static_cast<T>(comm->ranks) : total;
  }
  return C_SUCCESS;
}

template <typename... Args>
C_Status Reduce(C_DataType type, Args... args) {
  switch (type) {
    case FLOAT32: return ReduceAs<float>(args...);
    case FLOAT64: return ReduceAs<double>(args...);
    case INT32: return ReduceAs<int32_t>(args...);
    case INT64: return ReduceAs<int64_t>(args...);
    default: return C_FAILED;
  }
}

C_Status Join(size_t ranks, C_CCLRootId* id, size_t rank, C_CCLComm* comm) {
  if (ranks > kMaxRanks) return C_FAILED;
  const char* name = static_cast<const char*>(id->data);
  const int file = shm_open(name, O_CREAT | O_RDWR, 0600);
  if (file < 0) return C_FAILED;
  void* memory = ftruncate(file, sizeof(Segment)) == 0
                     ? mmap(nullptr, sizeof(Segment), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                     : MAP_FAILED;
  close(file);
  if (memory == MAP_FAILED) return C_FAILED;
  *comm = new C_CCLComm_st{static_cast<Segment*>(memory), ranks, rank};
  (*comm)->Barrier();
  shm_unlink(name);
  return C_SUCCESS;
}

}  // namespace

void AddCollectives(C_DeviceInterface* api) {
  api->xccl_get_unique_id_size = [](size_t* size) {
    *size = kIdSize;
    return C_SUCCESS;
  };
  api->xccl_get_unique_id = [](C_CCLRootId* id) {
    std::snprintf(static_cast<char*>(id->data), id->sz, "/paddle-reference-%d-%x", getpid(),
                  std::random_device()());
    return C_SUCCESS;
  };
  api->xccl_comm_init_rank = Join;
  api->xccl_destroy_comm = [](C_CCLComm comm) {
    munmap(comm->segment, sizeof(Segment));
    delete comm;
    return C_SUCCESS;
  };
  api->xccl_group_start = api->xccl_group_end = [] { return C_SUCCESS; };
  api->xccl_all_reduce = [](void* in, void* out, size_t count, C_DataType type, C_CCLReduceOp op,
                            C_CCLComm comm, C_Stream) {
#ifdef FAULT_BROKEN_ALLREDUCE
    op = MAX;
#endif
    return Reduce(type, in, out, count, 0, count, op, comm);
  };
  api->xccl_reduce = [](void* in, void* out, size_t count, C_DataType type, C_CCLReduceOp op,
                        size_t root, C_CCLComm comm, C_Stream) {
    return Reduce(type, in, out, count, 0, comm->rank == root ? count : 0, op, comm);
  };
  api->xccl_reduce_scatter = [](void* in, void* out, size_t count, C_DataType type,
                                C_CCLReduceOp op, C_CCLComm comm, C_Stream) {
    return Reduce(type, in, out, count * comm->ranks, count * comm->rank, count, op, comm);
  };
  api->xccl_all_gather = [](void* in, void* out, size_t count, C_DataType type, C_CCLComm comm,
                            C_Stream) {
    const std::vector<char> all = comm->Gather(in, count * SizeOf(type));
    std::copy(all.begin(), all.end(), static_cast<char*>(out));
    return C_SUCCESS;
  };
  api->xccl_broadcast = [](void* buffer, size_t count, C_DataType type, size_t root,
                           C_CCLComm comm, C_Stream) {
    const size_t size = count * SizeOf(type);
    const std::vector<char> all = comm->Gather(buffer, size);
    std::copy_n(all.begin() + root * size, size, static_cast<char*>(buffer));
    return C_SUCCESS;
  };
}
