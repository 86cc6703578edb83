# What the host, its cards and its CANN lack.
hosts.no_chip:
  en: "the cell does not name a chip"
  zh: "该组合没有指定芯片"
hosts.remote_cards:
  en: "the cards of a remote Docker host cannot be used"
  zh: "无法使用远程 Docker 主机上的卡"
hosts.smi_fails:
  en: "npu-smi fails on this host ({error})"
  zh: "npu-smi 在本机上运行失败（{error}）"
hosts.smi_fails_now:
  en: "npu-smi fails on this host: {error}"
  zh: "npu-smi 在本机上运行失败：{error}"
hosts.no_card:
  en: "this host has no Ascend card"
  zh: "本机没有昇腾卡"
hosts.other_cards:
  en: "this host has only {chips}"
  zh: "本机只有 {chips}"
hosts.chips_needed:
  en: "{count} must be free at the same time"
  zh: "需要同时有 {count} 个空闲"
hosts.none_free:
  en: "no {chip} is free ({why}); run again when one is free"
  zh: "没有空闲的 {chip}（{why}）；请等有卡空闲后重新运行"
hosts.no_device_file:
  en: "missing from /dev"
  zh: "不在 /dev 中"
hosts.card_state:
  en: "davinci{device} is {state}"
  zh: "davinci{device} {state}"
hosts.unhealthy:
  en: "in {health} health"
  zh: "的健康状态为 {health}"
hosts.used_by_one:
  en: "in use by 1 process"
  zh: "正被 1 个进程使用"
hosts.used_by_several:
  en: "in use by {count} processes"
  zh: "正被 {count} 个进程使用"
hosts.memory_held:
  en: "holding {size} MB for a process that is not listed"
  zh: "有 {size} MB 显存被未列出的进程占用"
hosts.smi_not_run:
  en: "npu-smi could not be run: {error}"
  zh: "无法运行 npu-smi：{error}"
hosts.smi_no_chip:
  en: "npu-smi listed no chip: {output}"
  zh: "npu-smi 没有列出任何芯片：{output}"
hosts.another_cell:
  en: "another cell of this run"
  zh: "本次运行的另一个组合"
hosts.waited:
  en: "waited {seconds} s for a {chip} that {holder} holds; run again when it is free"
  zh: "{chip} 被 {holder} 占用，已等待 {seconds} 秒；请等它空闲后重新运行"
hosts.card_hidden:
  en: "not visible in a container ({cause}); another container may hold it, or this host needs `settings.cards`"
  zh: "在容器中不可见（{cause}）；可能被其他容器占用，或者本机需要设置 `settings.cards`"
hosts.smi_listed_none:
  en: "npu-smi listed none"
  zh: "npu-smi 没有列出任何卡"
hosts.no_card_visible:
  en: "no card is visible in the container ({cause}); another container may hold it, or this host needs `settings.cards`"
  zh: "容器中看不到任何卡（{cause}）；卡可能被其他容器占用，或者本机需要设置 `settings.cards`"
hosts.unknown_cards:
  en: "other cards"
  zh: "其他卡"
hosts.wrong_card:
  en: "the container sees {seen}, not the cell's {chip}"
  zh: "容器中看到的是 {seen}，而不是该组合的 {chip}"
hosts.without_cards:
  en: "pass --without-cards to build and link without a card"
  zh: "加上 --without-cards 可以在没有卡的情况下构建和链接"
hosts.no_adapter:
  en: "cann-matrix has no adapter to probe {framework}"
  zh: "cann-matrix 没有用于探测 {framework} 的适配器"
hosts.no_probe:
  en: "no built-in probe runs {framework}; give the target a custom probe that does"
  zh: "没有内置探针可以运行 {framework}；请为该目标添加能运行它的自定义探针"
hosts.no_device:
  en: "no device was used"
  zh: "没有使用设备"
hosts.other_cann:
  en: "this host has {found}; install the cell's CANN version, or use Docker"
  zh: "本机安装的是 {found}；请安装该组合的 CANN 版本，或使用 Docker"
hosts.no_cann:
  en: "this host has no CANN; install the cell's CANN version, or use Docker"
  zh: "本机没有安装 CANN；请安装该组合的 CANN 版本，或使用 Docker"
hosts.image_other_cann:
  en: "the image has {found}, not {wanted}; check its `image` or installers"
  zh: "镜像中是 {found}，而不是 {wanted}；请检查 `image` 或安装包"
hosts.image_no_cann:
  en: "the image has no CANN, but the cell needs {wanted}; check its `image` or installers"
  zh: "镜像中没有 CANN，但该组合需要 {wanted}；请检查 `image` 或安装包"
hosts.no_worker_with_chip:
  en: "no {arch} worker has a {chip}"
  zh: "没有配备 {chip} 的 {arch} 工作节点"
hosts.workers_lost:
  en: "every worker that could serve this cell was lost"
  zh: "能运行该组合的工作节点都已失联"
hosts.no_worker:
  en: "no worker is {arch}; start `cann-matrix worker` on such a host"
  zh: "没有 {arch} 架构的工作节点；请在该架构的主机上启动 `cann-matrix worker`"
hosts.no_worker_or_emulate:
  en: "no worker is {arch}; start `cann-matrix worker` on such a host, or pass --emulate"
  zh: "没有 {arch} 架构的工作节点；请在该架构的主机上启动 `cann-matrix worker`，或加上 --emulate"
hosts.worker_lost:
  en: "the worker {name} was lost: {cause}"
  zh: "工作节点 {name} 已失联：{cause}"
hosts.worker_left:
  en: "it left the fleet"
  zh: "它退出了集群"
hosts.worker_silent:
  en: "it stopped answering"
  zh: "它不再响应"
hosts.restart_worker:
  en: "restart it, and run again"
  zh: "请重启后重新运行"
hosts.only_recording:
  en: "the cell has `from: recording`"
  zh: "该组合设置了 `from: recording`"
hosts.built_on_recording:
  en: "it was built against the recording toolkit, which stands in for CANN {cann}, so no device was used"
  zh: "它基于代替 CANN {cann} 的记录工具包构建，因此没有使用设备"
hosts.try_recording:
  en: "to build and trace it with no CANN, set `cann: {{from: recording}}`"
  zh: "如需在没有 CANN 的情况下构建并追踪，请设置 `cann: {{from: recording}}`"
