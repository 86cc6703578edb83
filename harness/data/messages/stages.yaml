# What the stages of a cell report: build, install, link, probe and trace.
stages.build_failed:
  en: "the build failed (exit {code}): {error}"
  zh: "构建失败（退出码 {code}）：{error}"
stages.script_made_no_wheel:
  en: "the build ended but made no wheel; the build command must leave one in $WHEEL_DIR"
  zh: "构建已结束，但没有生成 wheel 包；构建命令必须把 wheel 包放到 $WHEEL_DIR 中"
stages.cmake_made_no_wheel:
  en: "the build ended but made no wheel; add install() rules to the CMake project"
  zh: "构建已结束，但没有生成 wheel 包；请在 CMake 项目中添加 install() 规则"
stages.paddle_not_started:
  en: "Paddle did not start: {error}"
  zh: "Paddle 未能启动：{error}"
stages.no_ref:
  en: "there is no branch or tag {ref}; {suggestion}"
  zh: "没有名为 {ref} 的分支或标签；{suggestion}"
stages.tag_and_branch:
  en: "{ref} is both a tag and a branch; the tag was built, and refs/heads/{ref} is the branch"
  zh: "{ref} 既是标签也是分支；本次构建的是标签，分支请写作 refs/heads/{ref}"
stages.no_git:
  en: "a git source needs git on this host; install it"
  zh: "git 源码需要本机安装 git；请先安装"
stages.choose_submodules:
  en: "`submodules` in `source` chooses among them, and `submodules: false` fetches none"
  zh: "可以用 `source` 中的 `submodules` 选择子模块，`submodules: false` 表示都不获取"
stages.submodule_failed:
  en: "git could not fetch a submodule ({error}); {remedy}"
  zh: "git 无法获取子模块（{error}）；{remedy}"
stages.no_git_to_bisect:
  en: "bisecting commits needs git on this host; install it"
  zh: "二分查找提交需要本机安装 git；请先安装"
stages.fetch_failed:
  en: "git could not fetch from {url}: {error}"
  zh: "git 无法从 {url} 获取代码：{error}"
stages.build_for_chip:
  en: "build it for that chip"
  zh: "请针对该芯片构建"
stages.build_and_give:
  en: "build it for the {chip} and give the file in the target's `{key}`"
  zh: "请针对 {chip} 构建，并在目标的 `{key}` 中指定该文件"
stages.ready_image:
  en: "upstream's image {image} has a build for the {chip}"
  zh: "上游镜像 {image} 中有针对 {chip} 的构建"
stages.own_requirements:
  en: "the wheels' own requirements"
  zh: "wheel 包自身声明的依赖"
stages.versions_guessed:
  en: "the catalog lacks this release, so those versions were guessed: add its pair to `settings.catalog`"
  zh: "版本配套表中没有这个版本，因此上述版本是推测的：请把它的配套关系加入 `settings.catalog`"
stages.conflict:
  en: "the requirements conflict"
  zh: "依赖冲突"
stages.tagged_other_arch:
  en: "{wheel} is tagged for the wrong architecture; the cell is {arch} Linux"
  zh: "{wheel} 的架构标签不正确；该组合是 {arch} Linux"
stages.library_other_arch:
  en: "{library} in {wheel} is for the wrong architecture: {found}, not {arch}"
  zh: "{library}（位于 {wheel}）的架构不正确：是 {found}，而不是 {arch}"
stages.pure_python:
  en: "the build made a pure-Python wheel: {wheel} holds no native library"
  zh: "构建生成的是纯 Python 的 wheel 包：{wheel} 中没有原生库"
stages.tagged_other_python:
  en: "{wheel} is not tagged for {python} on Linux, so pip would refuse it"
  zh: "{wheel} 的标签不适用于 Linux 上的 {python}，pip 会拒绝安装"
stages.requires_python:
  en: "{wheel} requires Python {wanted}; the cell has {python}"
  zh: "{wheel} 需要 Python {wanted}；该组合是 {python}"
stages.cann_licence:
  en: "CANN has to be installed, under Huawei's licence; read it at hiascend.com, then pass --accept-cann-licence"
  zh: "需要按华为的许可协议安装 CANN；请在 hiascend.com 阅读协议，然后加上 --accept-cann-licence"
stages.no_checksum:
  en: "no checksum is known for {file}; its hash is in `installers`"
  zh: "{file} 没有已知的校验和；它的哈希值记录在 `installers` 中"
stages.put_installer:
  en: "put the installer {name} in {folder}"
  zh: "请把安装包 {name} 放到 {folder} 中"
stages.installer_address:
  en: "it is at {url}"
  zh: "下载地址是 {url}"
stages.no_address:
  en: "no address is known for {name}; put it in a folder, and name that in `cann.installers`"
  zh: "不知道 {name} 的下载地址；请把它放到一个文件夹中，并在 `cann.installers` 中指定该文件夹"
stages.not_an_installer:
  en: "{url} is not an installer; it may be a login or error page"
  zh: "{url} 不是安装包；它可能是登录页或错误页"
stages.not_in_bundle:
  en: "{bundle} does not hold {name}; add the checksum of that file to the catalog, so that it is fetched by itself"
  zh: "{bundle} 中没有 {name}；请把该文件的校验和加入目录，以便单独下载"
stages.mirror_silent:
  en: "the mirror {mirror} did not answer ({cause})"
  zh: "镜像源 {mirror} 没有响应（{cause}）"
stages.link_broke:
  en: "the link check broke: {error}"
  zh: "链接检查异常退出：{error}"
stages.the_image:
  en: "the image"
  zh: "该镜像"
stages.does_not_link:
  en: "the wheel does not link against {against}: missing {missing}"
  zh: "wheel 包无法与 {against} 链接：缺少{missing}"
stages.install_kernels:
  en: "install that package"
  zh: "请安装该软件包"
stages.missing_libraries:
  en: "libraries {names}"
  zh: "库 {names}"
stages.missing_versions:
  en: "versions {names}"
  zh: "符号版本 {names}"
stages.missing_symbols:
  en: "symbols {names}"
  zh: "符号 {names}"
stages.compiler_killed:
  en: "the compiler was killed for memory: {line}"
  zh: "编译器因内存不足被终止：{line}"
stages.emulator_crashed:
  en: "the emulator crashed, so build natively: {line}"
  zh: "模拟器崩溃，请在对应架构的主机上构建：{line}"
stages.link_outside:
  en: "the build needs {name}, a link to {target}, which is outside the source and so was not copied; give a `source` that holds both, with `folder` and `path` or with `submodules`"
  zh: "构建需要 {name}，它是指向 {target} 的链接，而后者在源码之外，因此没有被复制；请通过 `folder` 和 `path`，或通过 `submodules`，指定同时包含两者的 `source`"
stages.build_offline:
  en: "the build could not download what it needs: {line}"
  zh: "构建无法下载所需的文件：{line}"
stages.without_requirements:
  en: "{name} was installed without the Python packages that it requires"
  zh: "已安装 {name}，但没有安装它依赖的 Python 包"
stages.cann_requirement:
  en: "this CANN needs {requirement}, but {version} is installed"
  zh: "该 CANN 需要 {requirement}，但安装的是 {version}"
stages.bad_requirement:
  en: "the wheel requires {text}, which is not a requirement"
  zh: "wheel 包依赖 {text}，但这不是有效的依赖声明"
stages.verify_not_passed:
  en: "verify did not pass"
  zh: "verify 未通过"
stages.adapter_lacks:
  en: "the adapter for {framework} has no support for {abilities}"
  zh: "{framework} 的适配器不支持 {abilities}"
stages.probe_broke:
  en: "the probe broke (exit {code}): {error}"
  zh: "探针异常退出（退出码 {code}）：{error}"
stages.few_cards:
  en: "only {free} of {wanted} cards were free, so it will run again next time"
  zh: "需要 {wanted} 张卡，但只有 {free} 张空闲，因此下次会重新运行"
stages.bad_record:
  en: "the probe wrote a record that is not valid: {error}"
  zh: "探针写出的记录无效：{error}"
stages.broken_links:
  en: "{probe}: links that lead nowhere were left out: {names}"
  zh: "{probe}：已忽略失效的链接：{names}"
stages.runtime_not_compiled:
  en: "the recording runtime does not compile: {error}"
  zh: "记录运行时编译失败：{error}"
stages.runtime_not_placed:
  en: "the recording runtime could not be put in place"
  zh: "无法安装记录运行时"
stages.no_threads:
  en: "a container cannot start a thread: Docker before 20.10.10 forbids the system call with which glibc 2.34 and later start threads; upgrade Docker, or give its daemon a current seccomp profile"
  zh: "容器无法创建线程：20.10.10 之前的 Docker 禁止了 glibc 2.34 及以上版本创建线程所用的系统调用；请升级 Docker，或为其守护进程配置新版 seccomp 规则"
stages.packages_offline:
  en: "packages could not be downloaded ({cause}); check the proxy, pip's index-url and `settings.network`"
  zh: "无法下载软件包（{cause}）；请检查代理、pip 的 index-url 和 `settings.network`"
stages.packages_unusable:
  en: "pip could not use what the index lists ({line}); the image's glibc, pip or Python may be too old"
  zh: "pip 无法使用索引中列出的文件（{line}）；镜像中的 glibc、pip 或 Python 可能太旧"
stages.packages_not_downloaded:
  en: "packages could not be downloaded: {error}"
  zh: "无法下载软件包：{error}"
stages.not_installed:
  en: "the wheel does not install: {error}"
  zh: "wheel 包安装失败：{error}"
stages.no_source_folder:
  en: "the source folder {path} is not on this host; put it there, or correct `source`"
  zh: "本机上没有源码文件夹 {path}；请把它放到该位置，或修正 `source`"
stages.links_leave:
  en: "source: these links point outside the source, so their files were not copied: {names}"
  zh: "source：以下链接指向源码之外，因此没有复制对应的文件：{names}"
stages.trace_needs_axes:
  en: "a trace needs a cell with both a `chip` and a `cann`"
  zh: "追踪要求组合同时指定 `chip` 和 `cann`"
stages.bad_cases:
  en: "the trace wrote cases that are not valid"
  zh: "追踪写出的用例无效"
stages.conda_symbol:
  en: "the wheel needs a symbol that conda-forge's build of torch lacks ({symbol}); run with --fresh on a host that reaches PyTorch's CPU index"
  zh: "wheel 包需要的一个符号在 conda-forge 构建的 torch 中不存在（{symbol}）；请在能访问 PyTorch CPU 索引的主机上加 --fresh 运行"
stages.plugin_not_started:
  en: "the wheel did not start on the recording runtime: {error}"
  zh: "wheel 包未能在记录运行时上启动：{error}"
stages.script_packages:
  en: "the script's packages cannot be installed beside CPU {framework}: {error}; correct them, or choose another --plugin"
  zh: "脚本的软件包无法与 CPU 版 {framework} 一起安装：{error}；请修正这些软件包，或选择其他 --plugin"
stages.project_not_built:
  en: "the project in {folder} cannot be built: {error}; correct it, or give only its requirements with -r"
  zh: "无法构建 {folder} 中的项目：{error}；请修正该项目，或只用 -r 给出它的依赖"
stages.versions_ignored:
  en: "the packages' limits on the versions of {framework} and OpenCV are ignored, since they cannot be met: {error}"
  zh: "已忽略各软件包对 {framework} 和 OpenCV 版本的限制，因为无法满足：{error}"
stages.dependency_left_out:
  en: "a dependency is left out: {advice}"
  zh: "已略去一个依赖：{advice}"
stages.other_pybind:
  en: "{wheel} and the torch that was found have incompatible versions of pybind11, so only its operators can be traced; make PyTorch's CPU index reachable and pass --fresh, or choose an earlier plugin"
  zh: "{wheel} 与找到的 torch 使用了不兼容的 pybind11 版本，因此只能跟踪它的算子；请确保可以访问 PyTorch 的 CPU 索引并加上 --fresh，或选择较早的插件版本"
stages.not_on_conda:
  en: "no index has a CPU build of {framework}, and {error}; another Python may have one, and --fresh asks again"
  zh: "软件包索引中没有 CPU 版 {framework}，并且 {error}；换一个 Python 版本可能会有，使用 --fresh 可重新查询"
stages.framework_not_installed:
  en: "CPU {framework} could not be installed: {error}"
  zh: "无法安装 CPU 版 {framework}：{error}"
stages.no_torch_version:
  en: "the wheel names no version of torch; add torch==VERSION to `pip`"
  zh: "wheel 包没有指明 torch 的版本；请在 `pip` 中添加 torch==VERSION"
stages.source_only:
  en: "the package index has only a source archive of {wheel}"
  zh: "软件包索引中只有 {wheel} 的源码包"
stages.not_published:
  en: "{wheel} is not published on a package index"
  zh: "{wheel} 没有发布到软件包索引"
stages.build_add_on:
  en: "build it as upstream describes ({source}), and give the file in the target's `addons`"
  zh: "请按上游的说明（{source}）构建，并在目标的 `addons` 中指定该文件"
stages.build_wheel:
  en: "build it as upstream describes ({source}), and give the file as the target's `wheel`"
  zh: "请按上游的说明（{source}）构建，并在目标的 `wheel` 中指定该文件"
stages.no_wheel_file:
  en: "the wheel {path} is not on this host; put it there, or correct `{key}`"
  zh: "本机上没有 wheel 包 {path}；请把它放到该位置，或修正 `{key}`"
stages.unlocked:
  en: "the cell needs packages that are newer than the package lock of {date}, so it got the newest releases"
  zh: "该组合需要比 {date} 的软件包锁定文件更新的软件包，因此使用了最新版本"
stages.variable_not_set:
  en: "`pass_env` names {name}, which is not set on this host"
  zh: "`pass_env` 中列出了 {name}，但本机没有设置该变量"
stages.secret_in_wheel:
  en: "the build wrote the value of {name} into {file} of the wheel, so the wheel was not kept; keep secrets out of the files that the build installs"
  zh: "构建把 {name} 的值写入了 wheel 包中的 {file}，因此没有保留该 wheel 包；请勿把密钥写入构建所安装的文件"
stages.in_repository:
  en: "in {url}, {error}"
  zh: "在 {url} 中，{error}"
stages.no_headers:
  en: "{wheel} has no headers of CANN, so no recording toolkit can be made for this release; choose a later `cann`"
  zh: "{wheel} 中没有 CANN 的头文件，因此无法为该版本生成记录工具包；请选择更新的 `cann`"
stages.no_toolkit:
  en: "the recording toolkit takes its headers from torch-npu, which could not be downloaded"
  zh: "记录工具包的头文件取自 torch-npu，但无法下载它"
stages.other_soc:
  en: "{name} is {soc}, which is not a {chip}; set it to ${{{{ soc_version }}}}"
  zh: "{name} 为 {soc}，不属于 {chip}；请将其设为 ${{{{ soc_version }}}}"
stages.needs_ascend_c:
  en: "the build needs Ascend C's compiler, which only a real CANN has ({line}); build it without `from: recording`"
  zh: "构建需要 Ascend C 编译器，只有真实的 CANN 才有（{line}）；请去掉 `from: recording` 再构建"
stages.needs_real_cann:
  en: "the build asks for a part of CANN that the recording toolkit may lack ({line}); if that name is right, build it without `from: recording`"
  zh: "构建需要的 CANN 组件可能不在记录工具包中（{line}）；如果该名称无误，请去掉 `from: recording` 再构建"
stages.no_observer:
  en: "the tracer does not compile against this release of Paddle: {error}"
  zh: "追踪器无法基于该版本的 Paddle 编译：{error}"
