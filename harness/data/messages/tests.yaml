# The project's own tests.
tests.stand_in_toolkit:
  en: "it was built against the recording toolkit, and never against a real CANN"
  zh: "它是基于记录工具包构建的，从未基于真实的 CANN 构建"
tests.no_folder:
  en: "the folder of its tests, {path}, is not on this host"
  zh: "它的测试目录 {path} 不在这台主机上"
tests.bad_groups:
  en: "`test.groups` cannot be read from pyproject.toml: {error}"
  zh: "无法从 pyproject.toml 读取 `test.groups`：{error}"
tests.no_extra:
  en: "the wheel requires nothing for the extra `{extra}`; correct `test.extras`"
  zh: "该 wheel 包没有为可选依赖组 `{extra}` 声明任何依赖；请修改 `test.extras`"
tests.no_requirements:
  en: "the requirements of its tests cannot be installed"
  zh: "无法安装它的测试所需的依赖"
tests.on_card:
  en: "on a card"
  zh: "在卡上"
tests.on_stand_in:
  en: "on a stand-in for a card"
  zh: "在卡的替身上"
tests.on_recording:
  en: "on the recording runtime"
  zh: "在记录运行时上"
tests.on_nothing:
  en: "with no device"
  zh: "在没有设备的情况下"
tests.imported:
  en: "imported {names}"
  zh: "已导入 {names}"
tests.import_failed:
  en: "the wheel cannot be imported: {error}"
  zh: "无法导入该 wheel 包：{error}"
tests.import_needs_device:
  en: "the wheel can be imported only with a device; with none, the error is: {error}"
  zh: "该 wheel 包只有在有设备时才能导入；没有设备时的错误是：{error}"
tests.import_undecided:
  en: "the import fails with no device ({error}), and in another way on the recording runtime ({other}); try it on a card, or turn `test.import_check` off"
  zh: "没有设备时导入失败（{error}），在记录运行时上则以另一种方式失败（{other}）；请在卡上尝试，或关闭 `test.import_check`"
tests.failed:
  en: "its tests failed {where}, with exit code {code}: {error}"
  zh: "它的测试{where}失败，退出码为 {code}：{error}"
tests.no_values:
  en: "that runtime computes no values, so a test that needs them must skip unless CANN_MATRIX_RUNTIME is `card`"
  zh: "该运行时不计算任何数值，因此除非 CANN_MATRIX_RUNTIME 为 `card`，否则需要数值的测试必须跳过"
tests.none_passed:
  en: "none of its tests ran {where} ({counts})"
  zh: "它的测试{where}一个也没有运行（{counts}）"
tests.exited:
  en: "the command exited with 0"
  zh: "命令以退出码 0 结束"
tests.passed:
  en: "its tests passed {where} ({summary})"
  zh: "它的测试{where}通过（{summary}）"
tests.not_reached:
  en: "the cell did not get that far"
  zh: "该组合没有进行到这一步"
tests.needs_card:
  en: "it needs a card; a target's `test` also runs without one"
  zh: "它需要卡；目标的 `test` 在没有卡时也会运行"
tests.needs_adapter:
  en: "it needs a framework that the probes know; a target's `test` does not"
  zh: "它需要探针支持的框架；目标的 `test` 则不需要"
tests.not_run:
  en: "the suite `{name}` did not run"
  zh: "测试套件 `{name}` 没有运行"
tests.no_framework:
  en: "the target has no framework, so no probe ran"
  zh: "该目标没有框架，因此没有运行探针"
tests.only_compiled:
  en: "it makes no wheel, so it was compiled, and no probe ran"
  zh: "它不生成 wheel 包，因此只进行了编译，没有运行探针"
