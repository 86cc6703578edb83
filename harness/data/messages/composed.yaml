# Text that is only translated here. It is worded elsewhere: by the layers below harness/messages.py,
# by the fleet, by Python or the system, or by joining smaller parts.
composed.disk_full:
  en: "the disk is full ({cause}); free some space, and run again"
  zh: "磁盘已满（{cause}）；请释放空间后重新运行"
composed.did_you_mean:
  en: "did you mean {guess}?"
  zh: "是否想写 {guess}？"
composed.no_choices:
  en: "there are none"
  zh: "没有可选项"
composed.choices:
  en: "choose from {choices}"
  zh: "可选值有 {choices}"
composed.another_process:
  en: "another process"
  zh: "其他进程"
composed.could_not_pull:
  en: "Docker could not pull {image}: {error}"
  zh: "Docker 无法拉取 {image}：{error}"
composed.could_not_tag:
  en: "Docker could not tag {image}: {error}"
  zh: "Docker 无法为 {image} 打标签：{error}"
composed.no_worker_with_chip:
  en: "no {arch} worker has a {chip}"
  zh: "没有配备 {chip} 的 {arch} 工作节点"
composed.workers_lost:
  en: "every worker that could serve this cell was lost"
  zh: "能运行该组合的工作节点都已失联"
composed.no_worker:
  en: "no worker is {arch}; start `cann-matrix worker` on such a host"
  zh: "没有 {arch} 架构的工作节点；请在该架构的主机上启动 `cann-matrix worker`"
composed.no_worker_or_emulate:
  en: "no worker is {arch}; start `cann-matrix worker` on such a host, or pass --emulate"
  zh: "没有 {arch} 架构的工作节点；请在该架构的主机上启动 `cann-matrix worker`，或加上 --emulate"
composed.worker_lost:
  en: "the worker {name} was lost: {cause}"
  zh: "工作节点 {name} 已失联：{cause}"
composed.worker_left:
  en: "it left the fleet"
  zh: "它退出了集群"
composed.unknown_host:
  en: "Name or service not known"
  zh: "无法解析域名"
composed.connection_refused:
  en: "Connection refused"
  zh: "连接被拒绝"
composed.not_a_zip:
  en: "File is not a zip file"
  zh: "不是 zip 文件"
composed.worker_silent:
  en: "it stopped answering"
  zh: "它不再响应"
