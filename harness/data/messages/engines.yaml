# What the Docker engine and the local engine report.
engines.stopped_outside:
  en: "the container of the {stage} stage was stopped from outside"
  zh: "{stage} 阶段的容器被外部停止"
engines.no_docker_command:
  en: "a shell needs the `docker` command; install it"
  zh: "打开 shell 需要 `docker` 命令；请先安装"
engines.refused:
  en: "Docker could not {action}: {error}"
  zh: "Docker 无法{action}：{error}"
engines.lost_with_cause:
  en: "lost Docker while trying to {action}: {cause}"
  zh: "尝试{action}时与 Docker 的连接中断：{cause}"
engines.usual_socket:
  en: "its usual socket"
  zh: "默认套接字"
engines.no_daemon:
  en: "no Docker daemon answers at {address} ({cause})"
  zh: "Docker 守护进程没有响应，地址为 {address}（{cause}）"
engines.list_images:
  en: "list images"
  zh: "列出镜像"
engines.build_image:
  en: "build the {image}"
  zh: "构建 {image}"
engines.built_other_arch:
  en: "Docker built {tag}, but not for {arch}; build on an {arch} host"
  zh: "Docker 构建了 {tag}，但不是 {arch} 架构；请在 {arch} 主机上构建"
engines.lost:
  en: "lost Docker while trying to {action}"
  zh: "尝试{action}时与 Docker 的连接中断"
engines.start_container:
  en: "start a container"
  zh: "启动容器"
engines.run_stage:
  en: "run the {stage} stage"
  zh: "运行 {stage} 阶段"
engines.lost_in_stage:
  en: "lost Docker during the {stage} stage"
  zh: "在 {stage} 阶段与 Docker 的连接中断"
engines.inspect_container:
  en: "inspect a container"
  zh: "查看容器"
engines.copy_in:
  en: "copy files into a container"
  zh: "向容器复制文件"
engines.copy_out:
  en: "copy files out of a container"
  zh: "从容器复制文件"
engines.list_containers:
  en: "list containers"
  zh: "列出容器"
engines.create_volume:
  en: "create a volume"
  zh: "创建数据卷"
engines.find_volume:
  en: "find the volume {name}"
  zh: "找到数据卷 {name}"
engines.list_volumes:
  en: "list volumes"
  zh: "列出数据卷"
engines.remove_images:
  en: "remove images"
  zh: "删除镜像"
engines.debian_checksum:
  en: "{mirror}/{path} has the wrong checksum; try again later"
  zh: "{mirror}/{path} 的校验和不正确；请稍后重试"
engines.debian_lacks_suite:
  en: "{mirror} does not carry {suite} for {arch}"
  zh: "{mirror} 没有 {arch} 架构的 {suite}"
engines.debian_not_fetched:
  en: "{url} cannot be fetched ({cause})"
  zh: "无法获取 {url}（{cause}）"
engines.no_base_image:
  en: "there is no base image, and no archive to make one from"
  zh: "没有基础镜像，也没有可用来制作它的软件源"
engines.debian_failed:
  en: "the Debian base image cannot be made: {cause}"
  zh: "无法制作 Debian 基础镜像：{cause}"
engines.debian_http:
  en: "to use an http mirror, install gpgv and debian-archive-keyring"
  zh: "如需使用 http 镜像源，请安装 gpgv 和 debian-archive-keyring"
engines.debian_unsigned:
  en: "{mirror} is not signed by a Debian key that this host knows"
  zh: "{mirror} 的签名不是来自本机已知的 Debian 密钥"
engines.debian_remedy:
  en: "set `settings.debian_mirror` or {variable} to an https Debian mirror"
  zh: "请将 `settings.debian_mirror` 或 {variable} 设为 https 的 Debian 镜像源"
engines.other_arch:
  en: "this host is {host}; use an {arch} host, or pass --emulate"
  zh: "本机是 {host} 架构；请使用 {arch} 主机，或加上 --emulate"
engines.no_emulator:
  en: "this host cannot run {arch} programs; register an emulator as docs/engines.md shows"
  zh: "本机无法运行 {arch} 程序；请按 docs/engines.md 注册模拟器"
engines.image_vanished:
  en: "the image {image} vanished from the engine; run again"
  zh: "镜像 {image} 已从引擎中消失；请重新运行"
engines.disk_too_small:
  en: "Docker's disk has {free} free, and CANN needs {size}; free some, or lower `cann.min_free`"
  zh: "Docker 的磁盘剩余 {free}，而 CANN 需要 {size}；请释放空间，或调低 `cann.min_free`"
engines.pull_never:
  en: "the engine has no {arch} image {image} and --pull is never; `docker load` it, or allow pulling"
  zh: "引擎中没有 {arch} 镜像 {image}，且 --pull 为 never；请用 `docker load` 导入，或允许拉取"
engines.registry_other_arch:
  en: "the registry has {image}, but not for {arch}; set another `image`"
  zh: "镜像仓库中有 {image}，但没有 {arch} 版本；请设置其他 `image`"
engines.not_built:
  en: "the {what} could not be built: {error}"
  zh: "无法构建 {what}：{error}"
engines.maybe_threads:
  en: "this may be because Docker before 20.10.10 forbids the system call with which glibc 2.34 and later start threads, so upgrade Docker, or give its daemon a current seccomp profile"
  zh: "原因可能是 20.10.10 之前的 Docker 禁止了 glibc 2.34 及以上版本创建线程所用的系统调用，请升级 Docker，或为其守护进程配置新版 seccomp 规则"
engines.not_made:
  en: "the {what} could not be made: {error}"
  zh: "无法创建 {what}：{error}"
engines.needs_host:
  en: "an {arch} Linux host"
  zh: "{arch} Linux 主机"
engines.needs_cann:
  en: "CANN on this host"
  zh: "本机已安装的 CANN"
engines.needs_image:
  en: "the image {image}, which only Docker can run"
  zh: "镜像 {image}，而它只能由 Docker 运行"
engines.needs_programs:
  en: "{programs} on the PATH"
  zh: "PATH 中的 {programs}"
engines.needs_packages:
  en: "the system packages {packages}"
  zh: "系统软件包 {packages}"
engines.local_lacks:
  en: "the local engine needs {what}; provide that, or use Docker"
  zh: "本地引擎需要：{what}；请补齐，或使用 Docker"
engines.retried:
  en: "{error} (tried {count} times); check the daemon, and run again"
  zh: "{error}（已尝试 {count} 次）；请检查守护进程，然后重新运行"
engines.pull_image:
  en: "pull {image}"
  zh: "拉取 {image}"
engines.tag_image:
  en: "tag {image}"
  zh: "为 {image} 打标签"
engines.inspect_image:
  en: "inspect {image}"
  zh: "查看 {image}"
