# What `show` and a cell's page say about the figures of a trace.
trace.figure:
  en: "{dispatched}/{total} dispatched. The total leaves out the views ({views}), which call no CANN operator. It includes the gradient cases that could not run because their forward case stopped ({unreached})."
  zh: "{dispatched}/{total} 已下发。总数不含视图（{views} 个），因为视图不调用 CANN 算子；总数包含因前向用例中止而无法运行的梯度用例（{unreached} 个）。"
trace.no_limits:
  en: "This trace is from an earlier release, and was not held against any limit of the chip or of CANN. A card may refuse any of its dispatched cases. Run the cell again to check them."
  zh: "这次追踪来自较早的版本，没有对照芯片或 CANN 的任何限制进行检查。其中任何已下发的用例都可能被卡拒绝。请重新运行该组合以进行检查。"
trace.unchecked:
  en: "Dispatched cases that called a function with no rule: {unchecked} of {dispatched}. Such a call was held only against the chip's dtypes."
  zh: "在 {dispatched} 个已下发的用例中，有 {unchecked} 个调用了没有规则的函数。这类调用只对照了芯片支持的数据类型。"
trace.rejected_by:
  en: "Rejected cases: {plugin} by the plugin, and {cann} by CANN according to a cited rule."
  zh: "被拒绝的用例：{plugin} 个被插件拒绝，{cann} 个依据所引用的规则被 CANN 拒绝。"
trace.jit_compile:
  en: "It was traced with jit_compile={value}."
  zh: "追踪时设置了 jit_compile={value}。"
trace.extra_dtypes:
  en: "The nightly job added cases in {dtypes} ({count}). They are listed, but are in none of these figures."
  zh: "每日构建增加了 {dtypes} 的用例（{count} 个）。这些用例会列出，但不计入以上数字。"
run.on_recording:
  en: "on the recording runtime, {started}"
  zh: "在记录运行时上，{started}"
trace.check_failed:
  en: "trace: {name} failed on the recording runtime: {detail}"
  zh: "追踪：{name} 在记录运行时上失败：{detail}"
trace.check_undecided:
  en: "trace: {name} is undecided, because the recording runtime may be the cause: {detail}"
  zh: "追踪：{name} 无法判定，因为原因可能在记录运行时：{detail}"
