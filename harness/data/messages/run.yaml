# Why a run stopped a cell: the verdict, time and memory limits, downloads and package indexes.
run.endless_output:
  en: "{stage} was stopped for endless output, after {size}; the end of its log shows what it repeats"
  zh: "{stage} 不停地输出，已在 {size} 后被终止；日志末尾可以看到重复的内容"
run.timed_out:
  en: "{stage} timed out: it hung or was too slow for its deadline of {seconds} s; raise `timeout: {{{setting}: ...}}` if it needs more"
  zh: "{stage} 超时：它已卡住，或未能在 {seconds} 秒的时限内完成；如需更多时间，请调高 `timeout: {{{setting}: ...}}`"
run.disk_full:
  en: "the disk is full ({line}); free some space"
  zh: "磁盘已满（{line}）；请释放空间"
run.out_of_memory:
  en: "{stage} was killed for memory at its limit of {limit}; raise `memory`, or lower --jobs"
  zh: "{stage} 因内存达到上限 {limit} 而被终止；请调高 `memory`，或调低 --jobs"
run.cache_busy:
  en: "another process is still cleaning the cache; resume it or end it, or use another --cache"
  zh: "其他进程仍在清理缓存；请恢复或结束该进程，或使用其他 --cache"
run.unexpected:
  en: "unexpected {kind}: {error}"
  zh: "意外的 {kind}：{error}"
run.wrong_checksum:
  en: "{url} has the wrong checksum: {found}, not {wanted}; it was discarded. Check the mirror, or the checksum"
  zh: "{url} 的校验和不正确：实际为 {found}，应为 {wanted}；文件已丢弃。请检查镜像源或校验和"
run.not_downloaded:
  en: "{url} could not be downloaded ({cause})"
  zh: "无法下载 {url}（{cause}）"
run.cannot_resume:
  en: "the server cannot resume here"
  zh: "服务器不支持从此处续传"
run.no_room:
  en: "the cache's disk has no room for {size} from {url}"
  zh: "缓存所在的磁盘放不下来自 {url} 的 {size}"
run.ended_early:
  en: "the connection ended early"
  zh: "连接提前中断"
run.index_unreachable:
  en: "{project} comes from {page}, which is out of reach ({cause}); run on a host that can reach it, or add a mirror of it to pip's extra-index-url"
  zh: "{project} 来自 {page}，但无法访问该地址（{cause}）；请在能访问它的主机上运行，或把它的镜像源加入 pip 的 extra-index-url"
run.index_silent:
  en: "the package index did not answer at {page} ({cause}); check the network, the proxy and pip's index-url"
  zh: "软件包索引 {page} 没有响应（{cause}）；请检查网络、代理和 pip 的 index-url"
run.not_listed:
  en: "{project} is not listed for {arch} at {pages}; check the name, and pip's index-url"
  zh: "{project} 的 {arch} 版本未在 {pages} 中列出；请检查名称和 pip 的 index-url"
run.newest_version:
  en: "the newest version there is {version}"
  zh: "索引中最新的版本是 {version}"
run.no_version:
  en: "it has no wheel of any other version either"
  zh: "其他版本也没有"
run.no_wheel:
  en: "the package index has no {requirement} wheel for {platform}"
  zh: "软件包索引中没有适用于 {platform} 的 {requirement} wheel 包"
run.pip_configuration:
  en: "pip's configuration cannot be read; see `pip config list`"
  zh: "无法读取 pip 的配置；请查看 `pip config list`"
run.no_image:
  en: "the catalog has no image for this cell ({wanted}); set the target's `image`"
  zh: "版本配套表中没有适用于该组合的镜像（{wanted}）；请设置目标的 `image`"
run.trace_note:
  en: "dispatched does not mean that it works on a card"
  zh: "已下发不代表能在卡上正常运行"
run.no_trace:
  en: "no trace was made"
  zh: "未能追踪"
run.ended_early_cell:
  en: "the cell ended before `verify` had run"
  zh: "该组合在运行 `verify` 之前就结束了"
run.nothing_probed:
  en: "the plugin loads, but `verify` is off and every probe of the device was skipped"
  zh: "插件可以加载，但 `verify` 已关闭，且所有设备探针都被跳过"
run.driver_unused:
  en: "the plugin never loaded Ascend's driver, so it did not use the card"
  zh: "插件从未加载昇腾驱动，因此没有用到卡"
run.unexpected_pass:
  en: "it passes, but is declared as a known failure: {reason}"
  zh: "该组合已通过，但被声明为已知失败：{reason}"
run.no_wheel_at_all:
  en: "the package index has no wheel of {wheel}"
  zh: "软件包索引中没有 {wheel} 的 wheel 包"
run.shard_lost:
  en: "no host returned a result, so its shard was lost; run it again"
  zh: "没有主机返回结果，该分片已丢失；请重新运行"
run.only_the_wheel:
  en: "this step needs nothing beyond the wheel"
  zh: "这一步只需要 wheel 包"
run.add_on_not_traced:
  en: "{framework} does not run without a card; for the plugin below it, see a cell of {plugin} {version}"
  zh: "{framework} 无法在无卡环境下运行；其下层插件的情况请查看 {plugin} {version} 的组合"
run.trace_scope:
  en: "only {traced} was traced, and {framework} was not run"
  zh: "只追踪了 {traced}，没有运行 {framework}"
run.start_docker:
  en: "{error}; start it, or pass --engine local"
  zh: "{error}；请启动它，或加上 --engine local"
run.no_wheel_for_python:
  en: "the package index has no {requirement} wheel for {arch} and Python {python}"
  zh: "软件包索引中没有适用于 {arch} 和 Python {python} 的 {requirement} wheel 包"
run.cache_in_use:
  en: "a run is using {folder}; wait for it to finish"
  zh: "有任务正在使用 {folder}；请等待该任务结束"
run.from_image: {en: cann.from is image, zh: cann.from 为 image}
run.no_space:
  en: "the disk is full ({cause}); free some space, and run again"
  zh: "磁盘已满（{cause}）；请释放空间后重新运行"
run.did_you_mean:
  en: "did you mean {guess}?"
  zh: "是否想写 {guess}？"
run.no_choices:
  en: "there are none"
  zh: "没有可选项"
run.choices:
  en: "choose from {choices}"
  zh: "可选值有 {choices}"
run.another_process:
  en: "another process"
  zh: "其他进程"
run.no_sqlite:
  en: "this Python has no sqlite3 module; use one that has it"
  zh: "此 Python 没有 sqlite3 模块；请改用带有该模块的 Python"
