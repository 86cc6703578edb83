# Why a passing cell's wheels are not published.
collect.absent:
  en: "the wheel {name} is absent from the folder of the results, or has changed there; run the cell again"
  zh: "wheel {name} 不在结果目录中，或已被改动；请重新运行该单元"
collect.bad_name:
  en: "{name} is not a valid name for a wheel"
  zh: "{name} 不是有效的 wheel 文件名"
collect.failed:
  en: "the same wheel failed in {cells}"
  zh: "同一个 wheel 在 {cells} 中失败"
collect.same_name:
  en: "{cells} built different files with one name, {name}; tell them apart with the target's `label`, or with a platform tag or a version of their own"
  zh: "{cells} 构建出了同名但内容不同的文件 {name}；请用目标的 `label`，或各自的平台标签或版本号来区分它们"
collect.no_room:
  en: "a site holds at most {megabytes} MB of wheels, and these did not fit"
  zh: "一个站点最多容纳 {megabytes} MB 的 wheel，这些 wheel 放不下"
