# The repair and the labels of built wheels.
release.not_repaired:
  en: "the wheel was not repaired to manylinux: {error}; {remedy}, or set `repair: false`"
  zh: "wheel 未能修复为 manylinux：{error}；{remedy}，或设置 `repair: false`"
release.find_library:
  en: "add the library's folder to LD_LIBRARY_PATH under `env`, or name it in `repair.exclude` if users install it themselves"
  zh: "请在 `env` 中把该库所在的目录加入 LD_LIBRARY_PATH；如果由用户自行安装该库，请把它写入 `repair.exclude`"
release.older_image:
  en: "build in an image with an older glibc, or ask for a later `repair.platform`"
  zh: "请在 glibc 更旧的镜像中构建，或指定更新的 `repair.platform`"
release.newer_python:
  en: "build with Python 3.9 or later, or give your own `repair.command`"
  zh: "请使用 Python 3.9 或更高版本构建，或提供自己的 `repair.command`"
release.add_tools:
  en: "use a package index that has auditwheel, patchelf and pyelftools"
  zh: "请使用包含 auditwheel、patchelf 和 pyelftools 的软件包索引"
release.adjust:
  en: "correct the build, or give your own `repair.command`"
  zh: "请修正构建，或提供自己的 `repair.command`"
release.failed:
  en: "repairing or labelling the wheel failed: {error}"
  zh: "修复或标记 wheel 失败：{error}"
