# The Chinese of the probes' messages. Their English is in payload/sentences.py.
probe.paddle-too-old: 探针需要 Paddle 2.3 或更高版本，但当前版本是 {version}
probe.dynamic-graph: 动态图
probe.static-graph: 静态图
probe.import: 导入
probe.inference: 推理
probe.own-check: 框架自检
probe.framework-check: 框架自检
probe.parallel-check: 框架的并行自检
probe.run-check: run_check() 已在 {device} 上运行
probe.run-check-nowhere: run_check() 没有在任何设备上运行
probe.no-gradient: '{op} 没有梯度'
probe.no-tensor: '{op} 没有返回张量'
probe.more: '{names}，另有 {count} 个'
probe.api.no-baseline: 没有基线，因此未做比较；本次运行已将 {count} 个函数签名保存到 api.json，可将其用作基线
probe.api.compatible: 基线中的 {count} 个接口全部保持兼容
probe.api.removed: 已移除：{names}
probe.api.changed: 已变更：{names}
probe.custom.script: 脚本
probe.custom.timeout: 测试未在 {seconds} 秒内结束
probe.custom.passed: 脚本正常退出，退出码为 0
probe.custom.no-report: pytest 尚未报告任何测试就{ending}
probe.custom.ended: pytest 在运行 {count} 个测试后{ending}
probe.custom.skipped: '{count}/{total} 个测试被跳过：{names}'
probe.custom.failed: '{count}/{total} 个测试失败：{names}'
probe.custom.no-test-passed: 没有测试通过
probe.custom.none-passed: '{total} 个测试均未通过'
probe.custom.tests-passed: '{count}/{total} 个测试通过'
probe.bug: 探针自身出错（{detail}）；请向 cann-matrix 报告此问题
probe.deadline: 探针已达到总时限；如果本机较慢，请调高其 `deadline`
probe.similar-work: '{detail}，而类似的操作只用了 {seconds} 秒'
probe.timed-out: 超时：{detail}
probe.timed-out-in: 在 {phase} 阶段超时：{detail}
probe.hung-or-slow: 可能是进程卡死，也可能是本机太慢，请调高探针的 `timeout` 加以区分
probe.link.absent: wheel 包可能调用的 aclnn 函数中，有 {count} 个不在任何已安装的库中（{names}）；需要这些函数的算子会改用旧的 kernel，或者报错
probe.link.no-kernels: 缺少 {chip} 的 kernels 或 ops 包：此 CANN {others}
probe.link.other-chips: 只有 {chips} 的 kernel
probe.link.no-chip: 没有任何芯片的 kernel
probe.link.dependency-lacks: '{library}：它依赖的某个库缺少 {names}'
probe.link.optional-lacks: '{library}：该库仅按需加载，它缺少 {names}'
probe.lifecycle.slow-import: 导入耗时 {seconds} 秒，超过了 {limit} 秒的上限
probe.lifecycle.slow-exit: 每多一张卡，仅导入框架的进程退出时就多耗时 {seconds} 秒，超过了 {limit} 秒的上限
probe.lifecycle.times: 导入耗时 {start} 秒，退出耗时 {end} 秒，首个算子耗时 {first} 秒
probe.lifecycle.opens: 仅导入就会打开 {total} 张卡中的 {count} 张
probe.lifecycle.computing: 运行了一个算子的进程
probe.lifecycle.importing: 仅导入了框架的进程
probe.lifecycle.timeout: '{process}未在 {seconds} 秒内结束'
probe.lifecycle.exiting: '{detail}，当时进程正在退出'
probe.multi-card.one-card: 只有一张卡可见
probe.multi-card.rank: rank {rank}（共 {count} 个）在 {phase} 阶段：{detail}
probe.multi-card.all-reduce: rank {rank} 上的 all-reduce：{detail}
probe.multi-card.slow: 某个 rank 启动耗时 {seconds} 秒，超过了 {limit} 秒的上限
probe.multi-card.passed: '{count} 张卡通过 {backend} 得到了正确的 all-reduce 结果；最慢的 rank 启动耗时 {seconds} 秒'
probe.multi-card.element: '{size} 个元素中，下标 {index} 处的值是 {got}，应为 {want}'
probe.ops.stopped: 算子遍历无法继续：{detail}
probe.ops.native: '{count}/{total} 个用例在设备上原生运行'
probe.ops.native-so-far: '{count}/{total} 个用例在设备上原生运行（{chosen} 个算子中的前 {done} 个）'
probe.ops.example: 例如 {case}：{detail}
probe.ops.stopped-after: 运行 {count} 个用例后停止：{reason}
probe.ops.no-case: 没有运行任何用例，因为{reason}；请检查 `only`、`skip` 和 `dtypes`
probe.ops.none-on-cpu: 这 {count} 个用例在 CPU 上都无法运行
probe.ops.none-chosen: 没有选中任何用例
probe.ops.partial: 目前只覆盖了 {chosen} 个算子中的 {done} 个；请再次运行以继续，或调高 `budget`
probe.ops.too-few: 原生运行的比例低于要求的 {percent}%
probe.ops.wrong: 结果错误：{names}
probe.ops.crash: 崩溃：{names}
probe.ops.timeout: 超时：{names}（CPU 很快就完成了，因此是设备卡死或编译缓慢）
probe.ops.device-stopped: 设备在出现以下错误后停止工作：{error}
probe.ops.product-fails: 小规模矩阵乘法失败：{fault}
probe.ops.device-broken: 设备在新进程中仍无法工作（{fault}）；请用 `npu-smi info` 检查并复位设备
probe.ops.unknown: 没有算子 {name}
probe.ops.did-you-mean: 是否是指 {other}？
probe.overhead.queries: 不搬运数据的 .to() 会查询空闲内存（{functions}，每次调用查询 {count} 次）
probe.overhead.slow: 不搬运数据的 .to() 的耗时是小算子的 {ratio} 倍，超过了 {limit} 倍的上限
probe.overhead.ratios: 以一个小算子的耗时为基准，不搬运数据的 .to() 是其 {noop_to} 倍，拷贝到设备是 {copy_in} 倍，拷贝回主机是 {copy_out} 倍
probe.product.wrong-device: 实际在 {place} 上运行，而不是 {device}
probe.product.values: '{device} 上的计算结果正确'
probe.product.gradient: '{device} 上的计算结果和梯度均正确'
probe.product.fell-back: 以下 kernel 回退到 CPU：{names}
probe.profiler.in-use: 另一个进程占用了 {segment}
probe.profiler.skipped: '{check} 已跳过，因为{reason}'
probe.profiler.no-check: 没有适用的检查项
probe.profiler.no-trace: profiler 没有写出 trace 文件
probe.profiler.incomplete: trace 文件不完整；原因见日志中 profiler 的消息
probe.profiler.no-operator: trace 中有 {count} 个事件，但都不属于所运行的算子
probe.profiler.passed: trace 中有 {count} 个事件，其中 {kernels} 个来自设备
probe.profiler.no-device: trace 中有 {count} 个事件，但没有来自设备的事件；请检查 CANN 的 msprof 能否运行
probe.profiler.host-only: trace 中有 {count} 个事件，但没有来自设备的事件，因此只反映主机侧的活动
probe.profiler.init: init 会写出其配置
probe.profiler.no-configuration: 没有写出 profiler_config.json
probe.profiler.step: step 计数正确
probe.profiler.wrong-count: 两个 step 被计为 {count} 个
probe.profiler.no-start: 该版本没有 start()
probe.profiler.not-started: profiler 没有启动
probe.profiler.replaced: 重复调用 start 替换了正在运行的 profiler
probe.profiler.start: start 会采集设备数据，重复调用 start 会被忽略
probe.profiler.nothing: profiler 没有从设备采集到任何数据
probe.profiler.no-set-state: 该版本没有 set_state()
probe.profiler.set-state: set_state 会恢复计数，并忽略负数
probe.profiler.wrong-state: 先后设为 7 和 -1 之后，计数分别为 {first} 和 {second}
probe.trace.no-case: 没有运行任何用例；请检查 `only`、`skip` 和 `dtypes`
probe.trace.hang: '程序没有结束'
probe.trace.loaded: '已加载 {names}'
probe.trace.started: '插件已启动，含 {count} 个算子实现'
probe.trace.one-device: 'run_check() 在一个设备上运行到了结束'
probe.trace.two-devices: 'run_check() 在两个设备上运行到了结束'
probe.trace.exit: '只导入 Paddle 的进程会打开 2 个设备中的 {count} 个，然后退出'
probe.trace.profiler: '插件会启动和停止 CANN 的性能分析器，并写出了 trace 文件'
probe.trace.host-only: '插件没有使用 CANN 的性能分析器'
probe.trace.queries: '不移动数据的 `.to` 查询空闲内存的次数：{count}'
probe.trace.no-input: '无法为类型为 {kind} 的 `{name}` 生成输入'
probe.trace.made-up: '它拒绝了根据其 schema 生成的输入'
probe.trace.dispatched: '{count}/{total} 个用例已下发'
probe.limit.chip: '{chip} 不支持 {dtype}，而 {function} 的调用使用了该类型（依据：目录中该芯片的数据类型）'
probe.limit.absent: '{function} 不能在 {chip} 上运行（依据：{source}）'
probe.limit.dtype: '在 {chip} 上，{function} 的 `{name}` 只接受 {dtypes}，不接受 {dtype}（依据：{source}）'
probe.limit.rank: '在 {chip} 上，{function} 的 `{name}` 只接受 {least} 到 {most} 维，不接受 {rank} 维（依据：{source}）'
probe.exception.gap: '记录运行时没有实现 {names}'
probe.exception.peer: '另一个 rank 在此处执行不同的工作，而检查只运行了 rank 0；它会发送的数据以零代替'
probe.exception.packed: '打包序列无法追踪，插件没有看到这一层'
probe.exception.missed: '插件找不到某个函数，而真实的 CANN 可能有这个函数'
probe.exception.moved: '追踪可能移动了本应留在主机上的参数'
probe.exception.unset-size: '插件使用了不可能的尺寸，很可能来自未初始化的内存，因此在卡上也可能出错'
probe.exception.mask: '插件只是统计了掩码，而得到的数值从未真正计算'
probe.exception.own-values: '{names} 读取了从未真正计算的值'
probe.exception.earlier-values: '{names} 的值从未真正计算'
probe.exception.indices: '只有长度或索引被复制到主机，而主机本来就要读取它们'
probe.ranks.devices: '它启动了 {ranks} 个 rank，但 ASCEND_RT_VISIBLE_DEVICES={devices} 使其中一些没有自己的设备'
probe.trace.some-inputs: '{count}/{total} 个输入：{error}'
probe.values.outputs: '{count} 个输出，而 CPU 的输出个数是 {expected}'
probe.values.shape: 形状是 {shape}，而 CPU 的结果是 {expected}
probe.values.dtype: 数据类型是 {dtype}，而 CPU 的结果是 {expected}
probe.values.differ: '{count}/{total} 个值不一致；第一个是 {got}，而 CPU 的结果是 {expected}'
probe.values.narrowed: 结果的类型是 {dtype}，而 CPU 的是 {expected}
probe.values.inexact: 精度只相当于 float32：{detail}
probe.verify.ran: 已在 {device} 上运行
probe.verify.ran-with-kernels: 已在 {device} 上运行，该设备有 {count} 个 kernel
probe.verify.off: 此探针已关闭，因此只加载了 {device}，未做测试
probe.verify.several: 注册了多种设备类型（{types}）；只测试了 {device}
probe.verify.no-plugin: 没有加载任何设备插件，所有计算都会在 CPU 上运行
probe.verify.other-device: 预期的设备是 {expected}，但只注册了 {types}
probe.verify.no-device: '{device} 已注册，但没有可见的设备'
probe.verify.loaded: '{device} 已加载，可见设备数为 {count}'
probe.verify.kernels: 插件注册了 {count} 个 kernel
probe.verify.few-kernels: 插件注册了 {count} 个 kernel，少于要求的 {least} 个
probe.process: 进程
probe.process.status: 退出，退出码为 {code}
probe.process.signal: 被 {signal} 终止
probe.process.signal-number: 被信号 {number} 终止
probe.process.cpu-limit: 达到了 CPU 时间上限
probe.process.ended: '{process}{ending}'
probe.process.frame: '{detail}，位置：{frame}'
probe.process.from: '{native}，来自 {python}'
probe.process.last-words: '{detail}，此前输出了“{words}”'
probe.process.hung: 进程输出“{words}”后卡死
probe.process.place: '{detail}（当时位于 {place}）'
probe.process.caller: '{function}，调用方为 {caller}'
probe.process.kernel-failed: kernel {kernel} 执行失败：{detail}
probe.process.no-answer: '{seconds} 秒内没有响应'
probe.workload.script-exited: 脚本已退出，退出值为 {code}
probe.workload.nothing: 没有选择模型或脚本；请指定一个，或关闭此探针
probe.workload.fell-back: '{count} 个 kernel 回退到 CPU；建议优先实现：{names}'
probe.workload.losses-match: loss 与 CPU 的一致
probe.workload.no-loss: '脚本没有输出 `loss: NUMBER`，因此未比较数值'
probe.workload.no-fallback: 没有 kernel 回退到 CPU
probe.workload.on-cpu: '{detail}（在 CPU 上）'
probe.workload.loss-count: 设备给出了 {count} 个 loss，而 CPU 给出了 {expected} 个
probe.workload.loss-differs: 第 {step} 步的 loss 是 {got}，而 CPU 上是 {expected}
probe.workload.many-fallbacks: '{count} 次调用回退到 CPU，超过了 {limit} 次的上限'
probe.workload.slow: 设备的速度是 CPU 的 {speedup} 倍，低于要求的 {least} 倍
