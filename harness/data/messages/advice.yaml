# Upstream's pairings, drivers, and the grounds of an option of `advise`.
pairing.recommended:
  en: "{name} is recommended for CANN {cann}"
  zh: "上游推荐 {name} 搭配 CANN {cann}"
pairing.also:
  en: "{name} is recommended for CANN {usual}, and documented to work with {cann}"
  zh: "上游推荐 {name} 搭配 CANN {usual}，文档说明它也可用于 {cann}"
pairing.compatible:
  en: "{name} is documented to work with CANN {cann}"
  zh: "上游文档说明 {name} 可用于 CANN {cann}"
pairing.other-chips:
  en: "upstream documents {name} for the {chips} only"
  zh: "上游文档只说明 {name} 可用于 {chips}"
pairing.other-release:
  en: "{name} goes with CANN {usual}; for {cann} upstream recommends {plugin}"
  zh: "{name} 应搭配 CANN {usual}；对于 {cann}，上游推荐 {plugin}"
pairing.unknown:
  en: "upstream documents nothing for {name} on CANN {cann}"
  zh: "上游文档没有说明 {name} 能否用于 CANN {cann}"
pairing.newer:
  en: "{name} is newer than this catalog, so it is not known whether upstream pairs it with {other}"
  zh: "{name} 比本版本配套表更新，因此无法确定上游是否将它与 {other} 配套"
pairing.cann-predates-chip:
  en: "CANN {cann} predates the {chip}, whose first known release is CANN {since}"
  zh: "CANN {cann} 早于 {chip}，已知最早支持该芯片的版本是 CANN {since}"
pairing.plugin-predates-chip:
  en: "{name}, which goes with CANN {cann}, predates the {chip}, whose first known release is CANN {since}"
  zh: "{name} 搭配的是 CANN {cann}，早于 {chip}，已知最早支持该芯片的版本是 CANN {since}"
release.newer_plugin:
  en: "{name} is newer than this catalog's pairs, so upstream may pair it with another CANN"
  zh: "{name} 比本版本配套表中的配套关系更新，上游可能将它与另一个 CANN 版本配套"
release.no_latest:
  en: "the package index has no wheel of any release of {package} that fits this cell"
  zh: "软件包索引中没有任何适用于此单元的 {package} wheel 包"
release.newer:
  en: "CANN {cann} is newer than the catalog's {newest}, so its installers and defaults are guessed; `settings.catalog` can add it"
  zh: "CANN {cann} 比版本配套表中最新的 {newest} 还新，因此其安装包和默认值是推测的；可以用 `settings.catalog` 添加该版本"
release.unlisted:
  en: "CANN {cann} is not in the catalog, so its installers and defaults are guessed; `settings.catalog` can add it"
  zh: "版本配套表中没有 CANN {cann}，因此其安装包和默认值是推测的；可以用 `settings.catalog` 添加该版本"

driver.too-old:
  en: "driver {driver} is too old for CANN {cann}, which needs {oldest}"
  zh: "驱动 {driver} 太旧，CANN {cann} 需要 {oldest} 或更高版本"
driver.may-be-too-old:
  en: "driver {driver} may be too old for CANN {cann}: none before {needed} is documented for it"
  zh: "驱动 {driver} 对 CANN {cann} 来说可能太旧：文档没有列出 {needed} 之前的驱动"
driver.upgrade:
  en: "install driver {driver} or later, or choose an older CANN"
  zh: "请安装 {driver} 或更高版本的驱动，或者选择较旧的 CANN"
driver.needed:
  en: "driver {needed} or later is documented for this CANN"
  zh: "文档要求此 CANN 使用 {needed} 或更高版本的驱动"
driver.needed-and-paired:
  en: "driver {needed} or later is documented for this CANN, which was released with driver {paired}"
  zh: "文档要求此 CANN 使用 {needed} 或更高版本的驱动，与它同时发布的驱动是 {paired}"
driver.fits:
  en: "driver {needed} or later is documented for this CANN, so {driver} will do"
  zh: "文档要求此 CANN 使用 {needed} 或更高版本的驱动，因此 {driver} 可用"
driver.unknown:
  en: "no driver is documented for this CANN"
  zh: "文档没有说明此 CANN 需要哪个驱动"
driver.nearest:
  en: "no driver is documented for this CANN; {paired} goes with CANN {other}"
  zh: "文档没有说明此 CANN 需要哪个驱动；与 CANN {other} 配套的是 {paired}"
driver.newer-cann:
  en: "the catalog does not know this CANN's driver; CANN {other} needs {needed} or later"
  zh: "版本配套表中没有此 CANN 所需的驱动；CANN {other} 需要 {needed} 或更高版本"

option.verified: {en: "verified on {date}", zh: "已于 {date} 验证通过"}
option.degraded: {en: "degraded on {date}", zh: "于 {date} 运行，但存在缺陷"}
option.built: {en: "built on {date}", zh: "已于 {date} 完成安装和链接"}
option.traced: {en: "traced on {date}", zh: "已于 {date} 追踪"}
option.inspected: {en: "inspected on {date}", zh: "已于 {date} 静态检查其 wheel 包，未运行"}
option.native:
  en: "{native}/{total} operator cases native"
  zh: "{total} 个算子用例中有 {native} 个在设备上原生运行"
option.dispatched:
  en: "{dispatched}/{total} operator cases were dispatched (dispatched does not mean that it works on a card)"
  zh: "{total} 个算子用例中有 {dispatched} 个已下发（“已下发”不代表能在卡上正确运行）"
option.program-not-run:
  en: "{program} itself was not run"
  zh: "没有运行 {program} 本身"
option.no-card:
  en: "no result from a card is known"
  zh: "目前没有来自真实昇腾卡的结果"
option.other-python:
  en: "upstream's image may have another Python than {python}"
  zh: "上游镜像中的 Python 可能不是 {python}"
option.no-image:
  en: "no known image has Python {python}, so install it first"
  zh: "已知的镜像都没有 Python {python}，请先自行安装"
option.build-it:
  en: "there is no published wheel: build one with `cann-matrix run --select target={target}`"
  zh: "没有已发布的 wheel 包：请用 `cann-matrix run --select target={target}` 构建"
option.no-wheel:
  en: "there is no published wheel: {remedy}"
  zh: "没有已发布的 wheel 包：{remedy}"
option.no-wheel-for-python:
  en: "there is no published wheel for Python {python}: {remedy}"
  zh: "没有适用于 Python {python} 的已发布 wheel 包：{remedy}"
option.pip-compiles: {en: pip compiles it, zh: 将由 pip 编译}
option.build-from-source: {en: "build one from upstream's source", zh: 请从上游源码构建}
option.other-chip:
  en: "the published wheel is built for the {chips} only, so a pip install must compile it"
  zh: "已发布的 wheel 包只针对 {chips} 构建，因此用 pip 安装时必须编译"
option.variant:
  en: "upstream has a variant wheel for the {chip} at {index}; pip cannot choose it, but the uv-wheelnext of upstream's installation guide can"
  zh: "上游在 {index} 提供了适用于 {chip} 的变体 wheel 包；pip 无法选择它，上游安装指南中的 uv-wheelnext 可以"
option.removed:
  en: "the {chip} does not support these, so they must be uninstalled after a pip install: {packages}"
  zh: "{chip} 不支持以下软件包，用 pip 安装后必须将其卸载：{packages}"
option.guess:
  en: "this is a guess: the release is documented for CANN {usual}"
  zh: "这是推测：该版本配套的是 CANN {usual}"

steps.without-the-image:
  en: "That image holds everything. Without it, run these where CANN {cann} is installed:"
  zh: "该镜像已包含全部软件。如果不用镜像，请在装有 CANN {cann} 的环境中运行："
steps.installers:
  en: "No official image fits. In the container, install Python, and then each of these with `bash FILE --install`:"
  zh: "没有合适的官方镜像。请在容器中先安装 Python，再用 `bash FILE --install` 依次安装："
steps.guessed-installers:
  en: "If you have this CANN or an image of it, skip to the commands below. Otherwise install Python in the container, and then each of these with `bash FILE --install`. Their addresses are guessed:"
  zh: "如果已有此 CANN 或它的镜像，请直接运行后面的命令。否则请在容器中先安装 Python，再用 `bash FILE --install` 依次安装以下文件，其地址是推测的："
steps.then: {en: "Then run these in the container:", zh: 然后在容器中运行：}
steps.by-hand:
  en: "Do what is said above, and then run these in the container:"
  zh: "请先完成上面提到的步骤，然后在容器中运行："

package.cuda-only:
  en: "{name} is made for CUDA and not for Ascend; {instead}"
  zh: "{name} 是为 CUDA 而非昇腾开发的；{instead}"
