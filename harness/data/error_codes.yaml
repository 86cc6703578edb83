# The error codes of CANN, its driver and torch-npu.
# A family has `find`, a pattern whose group is the code, and may have `within`, which the line must hold.
# `look` says where to find out more. A row of `codes` is a meaning. To make it a sign too, write the meaning
# as `means`, and add `cause`, `weight` and any other key of a sign (see signatures/facts.yaml).
# The meanings are in our own words. An x stands for any digit, and the row with the fewest x wins.
# Give a row a `cause` only if the code has no other usual cause.
x-plog: &plog >-
  Read the first ERROR in the newest file of ~/ascend/log/debug/plog, or run cann-matrix diagnose on that folder.

families:
  - name: ACL
    source: https://github.com/hicann/runtime/tree/681ef7610df13c8128982901142a2c869ddbb53e/include/external/acl
    find: &number '(?i)(?:code|result|ret|status|errno|error|fail\w*|return\w*|错误码)(?: is)?\W{0,5}([1-5]\d{5})(?!\d)'
    within: &cann '(?i:acl|npu|cann(?!ot)|ascend|runtime result)|\brt[A-Z]|OPS function|\[FUNC:'
    look: *plog
    codes:
      1xxxxx: A call had a wrong argument, or came in the wrong order.
      100000: CANN rejected an argument of a call.
      100001: ACL was used before it was initialised.
      100002: {means: ACL was initialised a second time in one process., cause: acl-init-repeated, weight: 86, near: 'acl|npu|cann(?!ot)'}
      100024: {means: The operator was not found., cause: op-not-implemented, weight: 62}
      100026: {means: The data type is not supported., cause: op-unsupported-dtype, weight: 60}
      100027: {means: The tensor's format does not fit., cause: op-input-unsupported, weight: 55}
      100039: {means: The link-time stub of a library was loaded in place of the real one., cause: cann-env-not-sourced, weight: 65}
      107xxx: The runtime rejected an argument, or the order of the calls.
      107001: {means: There is no device with this number., cause: device-not-visible, weight: 81}
      107002: This thread has selected no device. After another error, this is only a symptom.
      107003: The stream belongs to another device or context.
      107019: A wait timed out.
      107020: {means: A task timed out., cause: hccl-timeout, weight: 46}
      107024: &capture The call is not allowed while a graph is captured. Try the run without graphs.
      107025: *capture
      107027: *capture
      107028: *capture
      107030: *capture
      145xxx: The graph engine rejected an argument, or the model file.
      148049: {means: ASCEND_OPP_PATH is not set or is wrong., cause: cann-env-not-sourced, weight: 65}
      148050: {means: The operator does not take dynamic shapes., cause: op-input-unsupported, weight: 72}
      2xxxxx: A resource is used up, or a feature is not available.
      200000: Memory could not be allocated.
      200002: {means: The device is not valid., cause: device-not-visible, weight: 81}
      207000: This chip or driver does not have the feature.
      207001: {means: Device memory could not be allocated., cause: out-of-device-memory, weight: 75}
      207003: A computation overflowed on the AI Core.
      207004: {means: There is no usable device., cause: device-not-visible, weight: 60}
      207005: A resource of the device could not be allocated.
      207006: {means: The process lacks a permission., cause: permission-denied, weight: 80}
      207007: The card's events are used up.
      207008: {means: The card's streams are used up., cause: graph-capture-streams, weight: 89}
      207009: The card's notify objects are used up.
      207018: {means: The device's memory is used up., cause: out-of-device-memory, weight: 75}
      245000: {means: The graph engine could not allocate memory., cause: out-of-device-memory, weight: 60}
      5xxxxx: CANN failed internally, and does not say why.
      500001: >-
        ACL failed internally, most often while it started CANN's operator compiler, which is written in Python.
        The code does not say why. Add the output of pip list to the log, so that NumPy's version is checked.
      500002: The graph engine could not compile or run an operator. The code does not say why.
      507xxx: The runtime failed on the device or in the driver.
      507008: The runtime could not read the chip's model. Check that npu-smi info works for the same user, in the same container.
      507010: The device stopped answering. Check its health with npu-smi info.
      507011: A task failed on the device while a model or a graph ran.
      507013: A memory copy failed on the device.
      507014: {means: A kernel timed out on the AI Core., cause: aicore-exception, weight: 58}
      507015: &ai-core {means: A kernel faulted on the AI Core., cause: aicore-exception, weight: 79}
      507016: *ai-core
      507017: A task timed out on the AI CPU.
      507018: {means: A kernel faulted on the AI CPU., cause: aicore-exception, weight: 58}
      507033: The device could not be started. Check its health and its processes with npu-smi info on the host.
      507034: {means: A kernel timed out on the vector core., cause: aicore-exception, weight: 58}
      507035: &vector-core {means: A kernel faulted on the vector core., cause: aicore-exception, weight: 79}
      507036: *vector-core
      507042: *ai-core
      507043: *ai-core
      507044: *vector-core
      507045: *vector-core
      507046: {means: A stream did not finish its tasks in time., cause: hccl-timeout, weight: 46}
      507048: {means: An internal task timed out., cause: hccl-timeout, weight: 56}
      507053: &memory-fault The card reports a fault in its memory. Check its health with npu-smi info.
      507054: *memory-fault
      507055: *memory-fault
      507056: A link between cards failed.
      507057: Another card has probably failed. Read the logs of the other ranks.
      507899: The driver failed internally. Check that npu-smi info works for the same user, in the same container.
      545xxx: The graph engine could not load or run a model.

  - name: aclnn
    source: https://github.com/hicann/opbase/blob/aa3cd74b7f6d772acd64ff48292a7e65a9bc8142/include/nnopbase/opdev/op_errno.h
    find: *number
    within: *cann
    look: *plog
    codes:
      161001: An argument that the operator needs is null.
      161002: {means: The operator rejected the dtype or the shape of an argument., cause: op-input-unsupported, weight: 44}
      361001: The operator's call to the runtime failed.
      561xxx: The operator failed internally, and does not say why.
      561001: {means: The operator could not work out the shape of its result., cause: op-input-unsupported, weight: 58}
      561002: {means: The operator could not divide these shapes among the cores., cause: op-input-unsupported, weight: 58}
      561003: {means: No kernel was found for the operator., cause: kernels-package-missing, weight: 50}
      561103: A step inside the operator gave no result. The code does not say why.
      561107: {means: ASCEND_OPP_PATH is not set., cause: cann-env-not-sourced, weight: 75}
      561112: {means: The binary operator package was not found., cause: kernels-package-missing, weight: 84}

  - name: CANN
    source: https://github.com/hicann/runtime/blob/681ef7610df13c8128982901142a2c869ddbb53e/src/dfx/error_manager/error_code.json
    find: '\b(E[A-Z\d]\d{4})\b'
    look: *plog
    codes:
      E2xxxx: The fusion engine could not prepare or compile an operator.
      E3xxxx: A task or a process failed on the AI CPU.
      E30003: {means: The device has its greatest number of processes., cause: device-busy, weight: 72}
      E30008: {means: An operator timed out on the AI CPU., cause: aicore-exception, weight: 58}
      E4xxxx: The operator compiler failed.
      E40001: {means: An environment variable of the operator compiler is wrong., cause: cann-env-not-sourced, weight: 45}
      E40002: The operator compiler does not support this version of Python.
      E40020: {means: The operator compiler could not import a Python module., cause: missing-python-dependency, weight: 50}
      E40021: An operator did not compile.
      E40023: The operator compiler cannot use a path. The message names the path and the reason.
      E40024: A Python function of the operator compiler failed.
      E500xx: &rejected {means: An operator rejected an input or an attribute., cause: op-input-unsupported, weight: 58}
      E600xx: *rejected
      E700xx: An operator's check of its inputs failed.
      EBxxxx: An operator did not compile.
      EExxxx: The runtime failed.
      EE1001: The runtime rejected an argument. After another error, this is often only a symptom.
      EE1002: A wait for a stream timed out.
      EE1013: Memory could not be allocated on the host.
      EE1015: {means: The driver lacks a feature that CANN needs., cause: driver-too-old, weight: 86}
      EE9999: The runtime failed internally. The text after the code says more.
      EHxxxx: ACL rejected a call.
      EH9999: ACL failed internally. The text after the code says more.
      EIxxxx: HCCL failed. Read the logs of all ranks, and find the one that failed first.
      EI0002: {means: A rank waited too long for another., cause: hccl-timeout, weight: 74}
      EI0003: A collective operator rejected an argument.
      EI0005: The ranks gave different arguments to one collective call.
      EI0006: {means: A connection between ranks timed out., cause: hccl-init, weight: 72}
      EI0008: {means: The ranks have different releases of HCCL., cause: cann-version-mismatch, weight: 86}
      EI0010: {means: Two cards of one host could not connect., cause: hccl-init, weight: 66}
      EI0011: {means: HCCL could not allocate device memory., cause: out-of-device-memory, weight: 78}
      EJxxxx: HCCL's network process failed.
      ELxxxx: The driver failed, or rejected a call.
      EL0001: The device is absent or faulty. Check that npu-smi info lists it in the same container.
      EL0002: {means: There is no device with this number., cause: device-not-visible, weight: 79}
      EL0004: {means: Device memory could not be allocated., cause: out-of-device-memory, weight: 78}
      EL0005: {means: The device is busy., cause: device-busy, weight: 66}
      EL0007: {means: The process lacks a permission., cause: permission-denied, weight: 80}
      EL0009: {means: The card's streams are used up., cause: graph-capture-streams, weight: 89}
      EZxxxx: An operator failed.
      EZ000x: *rejected
      EZ0007: {means: An operator rejected a dtype., cause: op-unsupported-dtype, weight: 82}
      EZ0501: &unregistered {means: CANN does not know this operator., cause: op-not-implemented, weight: 76}
      EZ1001: {means: An aclnn function rejected an argument., cause: op-input-unsupported, weight: 58}
      EZ3002: One of CANN's engines has no kernel for this operator with these inputs.
      EZ3003: {means: No engine has a kernel for this operator with these inputs., cause: op-not-implemented, weight: 64}
      EZ9010: *unregistered
      EZ9999: An operator failed internally. The text after the code says more.

  - name: HCCL
    source: https://github.com/Ascend/pytorch/blob/9e73e708ab9350d203475609f36f8a43f6a0c2ab/third_party/hccl/inc/hccl/hccl_types.h
    find: 'error code is (\d\d?)\b'
    within: '(?i)hccl'
    look: Read the logs of all ranks, and find the one that failed first.
    codes:
      1: An argument is wrong.
      4: HCCL failed internally.
      5: HCCL does not have this feature here.
      7: A resource is not available.
      9: A wait timed out.
      11: A TCP connection failed.
      12: A RoCE connection failed.
      15: A call to the runtime failed.
      16: A call to the driver failed.
      19: A call to the network failed.
      21: Another rank or its link failed.
      24: Memory could not be allocated.

  - name: DCMI
    source: https://github.com/hicann/driver/blob/ef377e950a32b1641c108c59481e39e9643b7d63/src/custom/include/dcmi_interface_api.h
    find: '(?<![\w-])(-8\d{3})\b'
    within: '(?i)dcmi|npu-smi'
    look: Run npu-smi info on the host. If it works there, compare the container's options with those of cann-matrix advise.
    codes:
      -8xxx: The driver's management interface failed.
      -8002: {means: The process lacks a permission., cause: permission-denied, weight: 72, near: dcmi|npu-smi}
      -8005: The driver's management interface failed internally.
      -8006: The device did not answer in time.
      -8007: &no-device {means: There is no device with this number., cause: device-not-visible, weight: 72, near: dcmi|npu-smi}
      -8008: *no-device
      -8012: The device is not ready yet.
      -8013: This call is not allowed in a container.
      -8020: {means: Another container or process holds the device., cause: device-busy, weight: 88}
      -8255: This product does not have the feature.

  # The two digits after ERR name a part of torch-npu, and the last three the kind of error.
  - name: torch-npu
    source: https://github.com/Ascend/pytorch/blob/9e73e708ab9350d203475609f36f8a43f6a0c2ab/torch_npu/csrc/core/npu/NPUException.h
    find: '\b(ERR\d{5})\b'
    look: The exception above that line has the details.
    codes:
      ERRxx007: torch-npu does not have this feature.
      ERRxx100: A call to CANN failed. CANN's own code says more.
      ERRxx200: A call to HCCL failed. HCCL's own code says more.
      ERRxx300: A call to the graph engine failed.
      ERR01001: &argument {means: An operator of torch-npu rejected an argument., cause: op-input-unsupported, weight: 45}
      ERR01002: {means: An operator of torch-npu rejected a type., cause: op-unsupported-dtype, weight: 45}
      ERR01003: *argument
      ERR01007: {means: An operator of torch-npu does not support this call., cause: op-input-unsupported, weight: 41}
      ERR99999: torch-npu prints this after any Python exception. It does not show that the NPU is at fault.
