# What a build says of its flags, its version and its host.
build.flags_not_given:
  en: "the build never gave CMake these flags: {names}; run cmake with `-C \"$CMAKE_FLAGS_FILE\"` or $CMAKE_ARGS, or use `env` for what the build reads from its environment"
  zh: "构建从未把这些选项传给 CMake：{names}；请在运行 cmake 时加上 `-C \"$CMAKE_FLAGS_FILE\"` 或 $CMAKE_ARGS；如果构建从环境变量读取它们，请改用 `env`"
build.flags_not_read:
  en: "the project's CMake code never read these flags: {names}; correct their names under `cmake`, or remove them"
  zh: "项目的 CMake 代码从未读取这些选项：{names}；请在 `cmake` 中修正名称，或删除它们"
build.too_many_files:
  en: "the build reached this host's limit on open files; raise the hard limit (`ulimit -Hn`, or Docker's `default-ulimits`): {line}"
  zh: "构建达到了本机的打开文件数上限；请调高硬上限（`ulimit -Hn`，或 Docker 的 `default-ulimits`）：{line}"
build.shallow_clone:
  en: "the source is a shallow clone with no tag, so a version that comes from git tags is wrong; run `git fetch --unshallow --tags`, or give actions/checkout `fetch-depth: 0`"
  zh: "源码是不含标签的浅克隆，因此从 git 标签得到的版本号是错误的；请运行 `git fetch --unshallow --tags`，或为 actions/checkout 设置 `fetch-depth: 0`"
build.needs_tags:
  en: "the build takes its version from git, so its source must be a git checkout with a tag; give actions/checkout `fetch-depth: 0`"
  zh: "构建从 git 获取版本号，因此源码必须是带有标签的 git 检出目录；请为 actions/checkout 设置 `fetch-depth: 0`"
build.needs_history:
  en: "if the source is a git checkout, `apt: {{install: git, for: build}}` gives the build its history"
  zh: "如果源码是 git 检出目录，`apt: {{install: git, for: build}}` 可让构建获得其历史"
build.history_not_read:
  en: "git could not read the history of {path}: {error}"
  zh: "git 无法读取 {path} 的历史：{error}"
