# What the probes write into their records. They run inside containers and cannot read this file,
# so tests/project/test_translations.py checks that the English here is the same as in harness/payload/.
probe.paddle-too-old:
  en: the probes need Paddle 2.3 or newer, but this is {version}
  zh: 探针需要 Paddle 2.3 或更高版本，但当前版本是 {version}
probe.dynamic-graph:
  en: dynamic graph
  zh: 动态图
probe.static-graph:
  en: static graph
  zh: 静态图
probe.inference:
  en: inference
  zh: 推理
probe.own-check:
  en: own check
  zh: 框架自检
probe.framework-check:
  en: the framework's own check
  zh: 框架自检
probe.parallel-check:
  en: the framework's parallel check
  zh: 框架的并行自检
probe.run-check:
  en: run_check() ran on {device}
  zh: run_check() 已在 {device} 上运行
probe.run-check-nowhere:
  en: run_check() ran on no device
  zh: run_check() 没有在任何设备上运行
probe.no-gradient:
  en: '{op} has no gradient'
  zh: '{op} 没有梯度'
probe.no-tensor:
  en: '{op} gives no tensor'
  zh: '{op} 没有返回张量'
probe.more:
  en: '{names} and {count} more'
  zh: '{names}，另有 {count} 个'
probe.api.no-baseline:
  en: there is no baseline, so nothing was compared; this run saved {count} signatures in api.json, which you
    can use as the baseline
  zh: 没有基线，因此未做比较；本次运行已将 {count} 个函数签名保存到 api.json，可将其用作基线
  earlier:
  - there is no baseline; {count} signatures are in api.json, to use as one
  - no baseline to compare with; {count} signatures are in api.json, which can be one
probe.api.compatible:
  en: all {count} calls in the baseline are still compatible
  zh: 基线中的 {count} 个接口全部保持兼容
probe.api.removed:
  en: 'removed: {names}'
  zh: 已移除：{names}
probe.api.changed:
  en: 'changed: {names}'
  zh: 已变更：{names}
probe.api.not-an-object:
  en: it is not a JSON object of names and signatures
  zh: 它不是由名称和函数签名组成的 JSON 对象
probe.api.no-names:
  en: it has no dotted name with a signature
  zh: 其中没有带函数签名的完整名称
probe.custom.script:
  en: the script
  zh: 脚本
probe.custom.timeout:
  en: the test did not end within {seconds} s
  zh: 测试未在 {seconds} 秒内结束
  earlier:
  - it did not end within {seconds} s
probe.custom.passed:
  en: the script exited with status 0
  zh: 脚本正常退出，退出码为 0
  earlier:
  - it exited with status 0
probe.custom.no-report:
  en: pytest {ending} before it reported any test
  zh: pytest 尚未报告任何测试就{ending}
probe.custom.ended:
  en: pytest {ending} after {count} tests
  zh: pytest 在运行 {count} 个测试后{ending}
probe.custom.skipped:
  en: '{count} of {total} tests were skipped: {names}'
  zh: '{count}/{total} 个测试被跳过：{names}'
probe.custom.failed:
  en: '{count} of {total} tests failed: {names}'
  zh: '{count}/{total} 个测试失败：{names}'
probe.custom.no-test-passed:
  en: no test passed
  zh: 没有测试通过
probe.custom.none-passed:
  en: none of the {total} tests passed
  zh: '{total} 个测试均未通过'
probe.custom.tests-passed:
  en: '{count} of {total} tests passed'
  zh: '{count}/{total} 个测试通过'
probe.bug:
  en: the probe itself broke ({detail}); please report this to cann-matrix
  zh: 探针自身出错（{detail}）；请向 cann-matrix 报告此问题
probe.deadline:
  en: the probe reached its deadline; raise its `deadline` if this host is slow
  zh: 探针已达到总时限；如果本机较慢，请调高其 `deadline`
probe.similar-work:
  en: '{detail}, though similar work took {seconds} s'
  zh: '{detail}，而类似的操作只用了 {seconds} 秒'
probe.timed-out:
  en: 'timed out: {detail}'
  zh: 超时：{detail}
probe.timed-out-in:
  en: 'timed out in {phase}: {detail}'
  zh: 在 {phase} 阶段超时：{detail}
probe.hung-or-slow:
  en: either it hung or this host is too slow, so raise the probe's `timeout` to find out which
  zh: 可能是进程卡死，也可能是本机太慢，请调高探针的 `timeout` 加以区分
  earlier:
  - it hung, or this host is too slow, so raise the probe's `timeout` to tell which
probe.link.absent:
  en: no installed library has {count} of the aclnn functions that the wheel can call ({names}); an operator
    that needs one uses an older kernel, or raises an error
  zh: wheel 包可能调用的 aclnn 函数中，有 {count} 个不在任何已安装的库中（{names}）；需要这些函数的算子会改用旧的 kernel，或者报错
  earlier:
  - no installed library has {count} of the aclnn functions that the wheel can call ({names}); an operator that
    needs one takes an older kernel, or raises an error
probe.link.no-kernels:
  en: 'the kernels or ops package for the {chip} is missing: this CANN has kernels {others}'
  zh: 缺少 {chip} 的 kernels 或 ops 包：此 CANN {others}
probe.link.other-chips:
  en: only for {chips}
  zh: 只有 {chips} 的 kernel
probe.link.no-chip:
  en: for no chip
  zh: 没有任何芯片的 kernel
probe.link.dependency-lacks:
  en: '{library}: a library that it needs lacks {names}'
  zh: '{library}：它依赖的某个库缺少 {names}'
probe.link.optional-lacks:
  en: '{library}: it is loaded only on demand, and lacks {names}'
  zh: '{library}：该库仅按需加载，它缺少 {names}'
probe.link.unreadable:
  en: 'the loader could not read {path}: {detail}'
  zh: 动态加载器无法读取 {path}：{detail}
probe.lifecycle.slow-import:
  en: the import takes {seconds} s, which is over the limit of {limit} s
  zh: 导入耗时 {seconds} 秒，超过了 {limit} 秒的上限
  earlier:
  - the import takes {seconds} s, over the {limit} s allowed
probe.lifecycle.slow-exit:
  en: a process that only imports the framework takes {seconds} s longer to exit for each extra card, which
    is over the limit of {limit} s
  zh: 每多一张卡，仅导入框架的进程退出时就多耗时 {seconds} 秒，超过了 {limit} 秒的上限
  earlier:
  - a bare import takes {seconds} s longer to exit for each extra card, over the {limit} s allowed
probe.lifecycle.times:
  en: the import takes {start} s, the exit takes {end} s, and the first operator takes {first} s
  zh: 导入耗时 {start} 秒，退出耗时 {end} 秒，首个算子耗时 {first} 秒
  earlier:
  - import {start} s, exit {end} s, first operator {first} s
probe.lifecycle.opens:
  en: the import alone opens {count} of {total} cards
  zh: 仅导入就会打开 {total} 张卡中的 {count} 张
  earlier:
  - a bare import touches {count} of {total} cards
probe.lifecycle.computing-process:
  en: a process that ran one operator
  zh: 运行了一个算子的进程
probe.lifecycle.importing-process:
  en: a process that only imported the framework
  zh: 仅导入了框架的进程
  earlier:
  - a bare import
probe.lifecycle.timeout:
  en: '{process} did not end within {seconds} s'
  zh: '{process}未在 {seconds} 秒内结束'
probe.lifecycle.exiting:
  en: '{detail}, while it was exiting'
  zh: '{detail}，当时进程正在退出'
  earlier:
  - '{detail}, on its way out'
probe.multi-card.one-card:
  en: only one card is visible
  zh: 只有一张卡可见
probe.multi-card.rank:
  en: 'rank {rank} of {count}, in {phase}: {detail}'
  zh: rank {rank}（共 {count} 个）在 {phase} 阶段：{detail}
probe.multi-card.all-reduce:
  en: 'all-reduce on rank {rank}: {detail}'
  zh: rank {rank} 上的 all-reduce：{detail}
probe.multi-card.slow:
  en: a rank took {seconds} s to start, which is over the limit of {limit} s
  zh: 某个 rank 启动耗时 {seconds} 秒，超过了 {limit} 秒的上限
  earlier:
  - a rank took {seconds} s to start, over the {limit} s allowed
probe.multi-card.passed:
  en: '{count} cards gave the correct all-reduce result with {backend}; the slowest rank started in {seconds}
    s'
  zh: '{count} 张卡通过 {backend} 得到了正确的 all-reduce 结果；最慢的 rank 启动耗时 {seconds} 秒'
  earlier:
  - '{count} cards agree over {backend}; the slowest started in {seconds} s'
probe.multi-card.element:
  en: element {index} of {size} is {got}, not {want}
  zh: '{size} 个元素中，下标 {index} 处的值是 {got}，应为 {want}'
probe.ops.stopped:
  en: 'the sweep could not continue: {detail}'
  zh: 算子遍历无法继续：{detail}
  earlier:
  - 'the sweep could not go on: {detail}'
probe.ops.native:
  en: '{count}/{total} native'
  zh: '{count}/{total} 个用例在设备上原生运行'
probe.ops.native-so-far:
  en: '{count}/{total} native in the first {done} of {chosen} operators'
  zh: '{count}/{total} 个用例在设备上原生运行（{chosen} 个算子中的前 {done} 个）'
probe.ops.example:
  en: 'for example, {case}: {detail}'
  zh: 例如 {case}：{detail}
probe.ops.stopped-after:
  en: 'stopped after {count} cases: {reason}'
  zh: 运行 {count} 个用例后停止：{reason}
probe.ops.no-case:
  en: no case ran, since {reason}; check `only`, `skip` and `dtypes`
  zh: 没有运行任何用例，因为{reason}；请检查 `only`、`skip` 和 `dtypes`
probe.ops.none-on-cpu:
  en: the CPU could run none of the {count} cases
  zh: 这 {count} 个用例在 CPU 上都无法运行
  earlier:
  - the CPU could run none of the {count}
probe.ops.none-chosen:
  en: none was chosen
  zh: 没有选中任何用例
probe.ops.partial:
  en: only {done} of {chosen} operators are covered so far; run again to continue, or raise `budget`
  zh: 目前只覆盖了 {chosen} 个算子中的 {done} 个；请再次运行以继续，或调高 `budget`
  earlier:
  - only {done} of {chosen} operators are covered so far; run again to go on, or raise `budget`
probe.ops.too-few:
  en: below the required {percent}% native
  zh: 原生运行的比例低于要求的 {percent}%
probe.ops.wrong:
  en: 'wrong: {names}'
  zh: 结果错误：{names}
probe.ops.crash:
  en: 'crash: {names}'
  zh: 崩溃：{names}
probe.ops.timeout:
  en: 'timeout: {names} (the CPU finished quickly, so the device hung or the compilation is slow)'
  zh: 超时：{names}（CPU 很快就完成了，因此是设备卡死或编译缓慢）
  earlier:
  - 'timeout: {names} (the CPU was quick, so this is a hang or a slow compile)'
probe.ops.device-stopped:
  en: the device stopped working after {error}
  zh: 设备在出现以下错误后停止工作：{error}
probe.ops.product-fails:
  en: 'a small matrix product fails: {fault}'
  zh: 小规模矩阵乘法失败：{fault}
probe.ops.device-broken:
  en: the device does not work in a new process ({fault}); check it with `npu-smi info`, and reset it
  zh: 设备在新进程中仍无法工作（{fault}）；请用 `npu-smi info` 检查并复位设备
probe.ops.unknown:
  en: there is no operator {name}
  zh: 没有算子 {name}
probe.ops.unknown-but-similar:
  en: there is no operator {name}; did you mean {other}?
  zh: 没有算子 {name}；是否是指 {other}？
probe.overhead.queries:
  en: a .to() that moves nothing queries free memory ({functions}, {count} per call)
  zh: 不搬运数据的 .to() 会查询空闲内存（{functions}，每次调用查询 {count} 次）
probe.overhead.slow:
  en: a .to() that moves nothing takes {ratio} times as long as a small operator, which is over the limit of
    {limit}
  zh: 不搬运数据的 .to() 的耗时是小算子的 {ratio} 倍，超过了 {limit} 倍的上限
  earlier:
  - a .to() that moves nothing costs {ratio} small operators, over the {limit} allowed
probe.overhead.ratios:
  en: a .to() that moves nothing takes {noop} times as long as a small operator, a copy to the device takes
    {copy_in} times as long, and a copy to the host takes {copy_out} times as long
  zh: 以一个小算子的耗时为基准，不搬运数据的 .to() 是其 {noop} 倍，拷贝到设备是 {copy_in} 倍，拷贝回主机是 {copy_out} 倍
  earlier:
  - in small operators, a no-op .to() costs {noop}, a copy in {copy_in}, a copy out {copy_out}
probe.product.wrong-device:
  en: ran on {place}, not on {device}
  zh: 实际在 {place} 上运行，而不是 {device}
probe.product.values:
  en: the values on {device} are correct
  zh: '{device} 上的计算结果正确'
  earlier:
  - values on {device} are right
probe.product.gradient:
  en: the values and the gradient on {device} are correct
  zh: '{device} 上的计算结果和梯度均正确'
  earlier:
  - values and gradient on {device} are right
probe.product.fell-back:
  en: 'these kernels fell back to the CPU: {names}'
  zh: 以下 kernel 回退到 CPU：{names}
  earlier:
  - 'fell back to the CPU: {names}'
probe.profiler.in-use:
  en: another process holds {segment}
  zh: 另一个进程占用了 {segment}
probe.profiler.skipped:
  en: '{check} was skipped, since {reason}'
  zh: '{check} 已跳过，因为{reason}'
probe.profiler.no-check:
  en: no check applies
  zh: 没有适用的检查项
probe.profiler.no-trace:
  en: the profiler wrote no trace
  zh: profiler 没有写出 trace 文件
probe.profiler.incomplete:
  en: the trace is incomplete; the profiler's messages in the log say why
  zh: trace 文件不完整；原因见日志中 profiler 的消息
probe.profiler.no-operator:
  en: the trace has {count} events, but none of them is for the operator that ran
  zh: trace 中有 {count} 个事件，但都不属于所运行的算子
  earlier:
  - the trace has {count} events, and none for the operator that ran
probe.profiler.passed:
  en: the trace has {count} events, {kernels} of them from the device
  zh: trace 中有 {count} 个事件，其中 {kernels} 个来自设备
probe.profiler.no-device:
  en: the trace has {count} events, and none from the device; check that CANN's msprof runs
  zh: trace 中有 {count} 个事件，但没有来自设备的事件；请检查 CANN 的 msprof 能否运行
probe.profiler.host-only:
  en: the trace has {count} events, but none from the device, so it shows only what the host did
  zh: trace 中有 {count} 个事件，但没有来自设备的事件，因此只反映主机侧的活动
  earlier:
  - the trace has {count} events, but none from the device, so it shows only the host's side
probe.profiler.init:
  en: init writes its configuration
  zh: init 会写出其配置
probe.profiler.no-configuration:
  en: no profiler_config.json was written
  zh: 没有写出 profiler_config.json
probe.profiler.step:
  en: step counts
  zh: step 计数正确
probe.profiler.wrong-count:
  en: two steps were counted as {count}
  zh: 两个 step 被计为 {count} 个
probe.profiler.no-start:
  en: this release has no start()
  zh: 该版本没有 start()
probe.profiler.not-started:
  en: no profiler was started
  zh: profiler 没有启动
probe.profiler.replaced:
  en: a repeated start replaced the running profiler
  zh: 重复调用 start 替换了正在运行的 profiler
probe.profiler.start:
  en: start collects the device's data, and a repeated start is ignored
  zh: start 会采集设备数据，重复调用 start 会被忽略
probe.profiler.nothing:
  en: the profiler collected nothing from the device
  zh: profiler 没有从设备采集到任何数据
probe.profiler.no-set-state:
  en: this release has no set_state()
  zh: 该版本没有 set_state()
probe.profiler.set-state:
  en: set_state resumes the count, and ignores a negative one
  zh: set_state 会恢复计数，并忽略负数
probe.profiler.wrong-state:
  en: setting 7 and then -1 left the count at {first} and then {second}
  zh: 先后设为 7 和 -1 之后，计数分别为 {first} 和 {second}
probe.trace.no-case:
  en: no case ran; check `only`, `skip` and `dtypes`
  zh: 没有运行任何用例；请检查 `only`、`skip` 和 `dtypes`
probe.trace.dispatched:
  en: '{count}/{total} dispatched'
  zh: '{count}/{total} 个用例已下发'
probe.trace.cpu-limit:
  en: the process reached its limit of CPU time
  zh: 进程达到了 CPU 时间上限
probe.trace.cpu-limit-in:
  en: the process reached its limit of CPU time in {frame}
  zh: 进程达到了 CPU 时间上限，位置：{frame}
probe.trace.gap:
  en: the recording runtime does not implement {names}
  zh: 记录用运行时没有实现 {names}
  earlier:
  - the recording runtime has no answer for {names}
probe.trace.some-inputs:
  en: '{count} of {total} inputs: {error}'
  zh: '{count}/{total} 个输入：{error}'
probe.trace.doubt:
  en: 'the trace itself may have caused this: {error}'
  zh: 这可能是追踪本身造成的：{error}
probe.trace.no-values:
  en: '{op} read values that were never computed: {error}'
  zh: '{op} 读取了从未真正计算的值：{error}'
probe.trace.no-cpu-kernel:
  en: the CPU has no kernel to give the values of {op}
  zh: CPU 上没有可用的 kernel，无法算出该算子的值：{op}
probe.values.outputs:
  en: '{count} outputs, but the CPU gives {expected}'
  zh: '{count} 个输出，而 CPU 的输出个数是 {expected}'
probe.values.shape:
  en: shape {shape}, but the CPU gives {expected}
  zh: 形状是 {shape}，而 CPU 的结果是 {expected}
probe.values.dtype:
  en: dtype {dtype}, but the CPU gives {expected}
  zh: 数据类型是 {dtype}，而 CPU 的结果是 {expected}
probe.values.differ:
  en: '{count} of {total} values differ; the first is {got} where the CPU gives {expected}'
  zh: '{count}/{total} 个值不一致；第一个是 {got}，而 CPU 的结果是 {expected}'
probe.values.narrowed:
  en: the result is {dtype}, but the CPU gives {expected}
  zh: 结果的类型是 {dtype}，而 CPU 的是 {expected}
probe.values.inexact:
  en: 'only as exact as float32: {detail}'
  zh: 精度只相当于 float32：{detail}
probe.verify.ran:
  en: ran on {device}
  zh: 已在 {device} 上运行
probe.verify.ran-with-kernels:
  en: ran on {device}, which has {count} kernels
  zh: 已在 {device} 上运行，该设备有 {count} 个 kernel
probe.verify.off:
  en: this probe is turned off, so {device} was loaded but not tested
  zh: 此探针已关闭，因此只加载了 {device}，未做测试
  earlier:
  - it is off, so {device} was only loaded
probe.verify.several:
  en: several device types are registered ({types}); only {device} was tested
  zh: 注册了多种设备类型（{types}）；只测试了 {device}
probe.verify.no-plugin:
  en: no device plugin is loaded, so everything would run on the CPU
  zh: 没有加载任何设备插件，所有计算都会在 CPU 上运行
probe.verify.other-device:
  en: expected device {expected}, but only {types} is registered
  zh: 预期的设备是 {expected}，但只注册了 {types}
probe.verify.no-device:
  en: '{device} is registered but has no visible device'
  zh: '{device} 已注册，但没有可见的设备'
probe.verify.loaded:
  en: '{device} is loaded, and the number of visible devices is {count}'
  zh: '{device} 已加载，可见设备数为 {count}'
  earlier:
  - '{device} is loaded, with {count} visible'
probe.verify.kernels:
  en: the plugin registers {count} kernels
  zh: 插件注册了 {count} 个 kernel
probe.verify.few-kernels:
  en: the plugin registers {count} kernels, fewer than the {least} required
  zh: 插件注册了 {count} 个 kernel，少于要求的 {least} 个
probe.process:
  en: the process
  zh: 进程
probe.process.status:
  en: exited with status {code}
  zh: 退出，退出码为 {code}
probe.process.signal:
  en: was killed by {signal}
  zh: 被 {signal} 终止
probe.process.exited:
  en: '{process} exited with status {code}'
  zh: '{process}已退出，退出码为 {code}'
probe.process.exited-in:
  en: '{process} exited with status {code} in {frame}'
  zh: '{process}已退出，退出码为 {code}，位置：{frame}'
probe.process.killed:
  en: '{process} was killed by {signal}'
  zh: '{process}被 {signal} 终止'
probe.process.killed-in:
  en: '{process} was killed by {signal} in {frame}'
  zh: '{process}被 {signal} 终止，位置：{frame}'
probe.process.last-words:
  en: '{detail}, after it printed "{words}"'
  zh: '{detail}，此前输出了“{words}”'
probe.process.hung:
  en: the process printed "{words}" and then hung
  zh: 进程输出“{words}”后卡死
probe.process.place:
  en: '{detail} (it was in {place})'
  zh: '{detail}（当时位于 {place}）'
probe.process.caller:
  en: '{function}, called by {caller}'
  zh: '{function}，调用方为 {caller}'
probe.process.kernel-failed:
  en: 'the kernel {kernel} failed: {detail}'
  zh: kernel {kernel} 执行失败：{detail}
probe.process.no-answer:
  en: no answer within {seconds} s
  zh: '{seconds} 秒内没有响应'
probe.workload.script-exited:
  en: the script exited with {code}
  zh: 脚本已退出，退出值为 {code}
probe.workload.nothing:
  en: no model or script was chosen; name one, or turn the probe off
  zh: 没有选择模型或脚本；请指定一个，或关闭此探针
  earlier:
  - no model or script was chosen; name one, or turn it off
probe.workload.fell-back:
  en: '{count} kernels fell back to the CPU; implement these first: {names}'
  zh: '{count} 个 kernel 回退到 CPU；建议优先实现：{names}'
  earlier:
  - '{count} kernels fell back; implement first: {names}'
probe.workload.losses-match:
  en: the losses match the CPU's
  zh: loss 与 CPU 的一致
probe.workload.no-loss:
  en: 'the script printed no `loss: NUMBER`, so its values were not compared'
  zh: '脚本没有输出 `loss: NUMBER`，因此未比较数值'
probe.workload.no-fallback:
  en: no kernel fell back to the CPU
  zh: 没有 kernel 回退到 CPU
  earlier:
  - no kernel fell back
probe.workload.on-cpu:
  en: '{detail} (on the CPU)'
  zh: '{detail}（在 CPU 上）'
probe.workload.loss-count:
  en: the device gave {count} losses, but the CPU gave {expected}
  zh: 设备给出了 {count} 个 loss，而 CPU 给出了 {expected} 个
  earlier:
  - '{count} losses, but {expected} on the CPU'
probe.workload.loss-differs:
  en: the loss at step {step} is {got}, but {expected} on the CPU
  zh: 第 {step} 步的 loss 是 {got}，而 CPU 上是 {expected}
probe.workload.many-fallbacks:
  en: '{count} calls fell back to the CPU, which is over the limit of {limit}'
  zh: '{count} 次调用回退到 CPU，超过了 {limit} 次的上限'
  earlier:
  - '{count} calls fell back, over the {limit} allowed'
probe.workload.slow:
  en: the device runs at {speedup} times the CPU's speed, which is under the required {least}
  zh: 设备的速度是 CPU 的 {speedup} 倍，低于要求的 {least} 倍
  earlier:
  - '{speedup} times the CPU''s speed, under the {least} required'
probe.process.signal-number:
  en: '{process} was killed by signal {number}'
  zh: '{process}被信号 {number} 终止'
probe.verify.import:
  en: 'import: {detail}'
  zh: 导入：{detail}
