# What reading a wheel reveals.
wheels.other_chip:
  en: "{name} {version} is built for the {family} (the wheel says {declared}), but the cell's chip is the {chip}"
  zh: "{name} {version} 是为 {family} 构建的（wheel 包中标注为 {declared}），但该组合的芯片是 {chip}"
wheels.other_cann:
  en: "the operators of {name} {version} were compiled with CANN {built}, but the cell has CANN {cann}"
  zh: "{name} {version} 的算子是用 CANN {built} 编译的，但该组合是 CANN {cann}"
wheels.other_operators:
  en: "{name} {version} has operators of its own for {folders}, and none for the {chip}"
  zh: "{name} {version} 自带适用于 {folders} 的算子，但没有适用于 {chip} 的算子"
wheels.conflict:
  en: "{wheel} requires {wanted}, but the cell has {found}"
  zh: "{wheel} 需要 {wanted}，但该组合中是 {found}"
wheels.bad_operator_list:
  en: "{file} is not a list of operators"
  zh: "{file} 不是算子列表"
wheels.symbol_table:
  en: "a table of its symbols"
  zh: "它的一个符号表"
wheels.symbol_bytes:
  en: "bytes of symbol names"
  zh: "字节的符号名"
wheels.no_memory:
  en: "there is not enough memory to read {wheel}; free some, or raise the memory limit"
  zh: "内存不足，无法读取 {wheel}；请释放内存，或调高内存上限"
wheels.no_metadata:
  en: "it has no METADATA of its own"
  zh: "它没有自己的 METADATA"
wheels.too_large:
  en: "{wheel} is too large to inspect: {error}"
  zh: "{wheel} 太大，无法检查：{error}"
wheels.unreadable:
  en: "{wheel} is not a readable wheel: {error}"
  zh: "{wheel} 不是可读取的 wheel 包：{error}"
wheels.cannot_unpack:
  en: "cannot unpack {member} ({size} bytes) in {folder}: {error}; TMPDIR chooses another folder"
  zh: "无法在 {folder} 中解压 {member}（{size} 字节）：{error}；可以用 TMPDIR 指定其他文件夹"
wheels.library_arch:
  en: "{library} is for the wrong architecture: {arch}, in a wheel tagged {tag}"
  zh: "{library} 的架构不正确：是 {arch}，而 wheel 包的标签是 {tag}"
wheels.glibc:
  en: "the tag {tag} promises glibc {promised}, but the code needs {needed}"
  zh: "标签 {tag} 声明支持 glibc {promised}，但代码需要 {needed}"
wheels.any_platform:
  en: "it is tagged for any platform, so pip installs its {arch} code on other hosts too"
  zh: "它的标签适用于任何平台，因此 pip 也会把其中的 {arch} 代码安装到其他架构的主机上"
wheels.damaged:
  en: "{member} is damaged ({error})"
  zh: "{member} 已损坏（{error}）"
wheels.too_many:
  en: "{subject} has {count} {unit}, over the limit of {most}"
  zh: "{subject} 有 {count} {unit}，超过了上限 {most}"
wheels.member_too_large:
  en: "{member} unpacks to {size} bytes, over the limit of {most} MiB for one {kind}"
  zh: "{member} 解压后为 {size} 字节，超过了单个 {kind} 的上限 {most} MiB"
wheels.members_too_large:
  en: "its {kind}s unpack to {size} bytes, over the limit of {most} MiB for all of them"
  zh: "其中的 {kind} 解压后共 {size} 字节，超过了总量上限 {most} MiB"
wheels.not_a_library:
  en: "{member} is cut short, or is not a library"
  zh: "{member} 不完整，或者不是库文件"
wheels.it: {en: it, zh: 它}
wheels.bytes: {en: bytes, zh: 字节}
wheels.files: {en: files, zh: 个文件}
wheels.sections: {en: sections, zh: 个节}
wheels.python_module: {en: Python module, zh: Python 模块}
wheels.metadata_file: {en: metadata file, zh: 元数据文件}
wheels.operator_table: {en: operator table, zh: 算子表}
wheels.file: {en: file, zh: 文件}
wheels.damaged_elf:
  en: "damaged ELF file ({error})"
  zh: "ELF 文件已损坏（{error}）"
