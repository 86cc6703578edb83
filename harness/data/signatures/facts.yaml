# Facts about a log. They decide whether a sign counts, and which fix is given.
#
# The files in this folder define `facts` and `causes`. A sign is a pattern to look for in a log, and a
# fact is a list of signs. A cause has these keys:
#   summary, source, signs  what it is, a public report of it, and what shows it in a log
#   fixes, fix              the first of `fixes` whose facts (`with`) hold gives its `text`; otherwise `fix`
#   summary_zh, fix_zh, text_zh  the Chinese, for the page
#   value                   a pattern for the best line of evidence, whose group replaces {value} in a fix
#   harmless, any_host      it is no fault; it also applies to a host with no Ascend card
# Patterns are matched in lower case, with line prefixes and all white space removed. + and * match at
# most 80 characters. A sign has these keys:
#   match          the patterns, each of which starts with at least three literal bytes
#   codes          error numbers in place of `match`, which must follow a word such as "code"
#   weight         1 to 100, and 70 makes the cause `likely`. In a warning it is halved, or void under 60.
#                  If no cause reaches 40, only the best is offered
#   before         a pattern that must end just before the match
#   near, unless   a pattern that must, or must not, occur within 400 characters
#   with, without  facts that must, or must not, be true
#   capitals       the log must have the match in capitals
#   check          a test in diagnose/scanner.py, for what a pattern cannot express
#   noise          a healthy run prints this too, so it is removed before any other search
#   in_prefix      for a fact: its literal start is enough, even in a line's prefix
#   fix, fix_zh    a fix that replaces the cause's
# For a new sign, add a log that matches and one that does not to tests/diagnose/test_diagnose.py.
# The errors of builds are in ../build_errors.yaml and ../build_causes.yaml.
#
# The command line and the cell can also give `ascend`, `chip-310`, `chip-other`, `chip=FAMILY`, `built-here`
# and the name of a framework.
facts:
  numpy2:
    - match: ['numpy(-|==|=|:| version:?)? ?2\.\d']
  numpy1:
    - match: ['numpy(-|==|=|:| version:?)? ?1\.\d']
  chip-310:
    - match: ['ascend ?310', 'atlas ?300i', '310p3']
  building:
    - match: [building wheel, to build wheel, preparing metadata, cmake error, 'collect2: ', build_ext]
  pip-offline:
    - match: ['retrying \(retry\(', could not fetch url, certificate verify failed]

  ascend:
    - match:
        - 'ascend(?!ing)'
        - 'torch[-_.]npu'
        - 'npu(-smi|:\d| out of memory| function| error)'
        - 'custom[-_]npu'
        - 'acl(nn|rt|init| error| api)'
        - hccl
        - davinci
        - dcmi
        - mindie
        - err99999
        - err00100
        - ez1001
        - ez9999
        - ee9999
        - cann error
        - mindspeed
        - npuworker
  # In a log from other hardware, with no sign of Ascend, only the causes marked `any_host` are given.
  other-host:
    - match:
        - 'cuda (out of memory|error:|kernel errors)'
        - 'detected platform (cuda|rocm|xpu|tpu|hpu)'
        - 'nccl (info|warn|error)'
        - worknccl
        - 'nvidia (geforce|rtx|tesla|[ahlv]\d\d)'
        - 'device_config=cuda'
        - '/gpu_worker\.py'  # vllm-ascend uses vLLM's gpu_model_runner.py too.
        - 'hip out of memory'
        - 'intel_vpu'
        - openvino
        - amdxdna
        - /dev/accel/accel
        - ryzen ai
        - 'cuda(hostalloc|malloc) failed'
        - rknn
        - '\\site-packages\\'

  paddle:
    - match: ['packages/paddle', 'paddle/(fluid|phi|base|backends)/', 'paddle[-_]?custom', libpaddle, 'paddle\.\w', 'verify paddlepaddle', 'requirement paddle', '\(external\) acl error', '_zn3phi', '_znk3phi', 'op kernel context']
  mindspore:
    - match: ['packages/mindspore', 'mindspore(/(ccsrc|core|run_check|ops)/|\.\w| version| relies| wheel)', libmindspore, 'requirement mindspore']
    - match: [mindformers, mindnlp, ascend error message, '\(for framework developers\)', 'launch kernel failed: (default|gradients|bprop)/']
  sglang:
    - match: ['/sglang/', 'sglang\.(launch|srt)', mem-fraction-static, scheduler hit an exception]
  verl:
    - match: ['/verl/', 'verl\.(trainer|single_controller|workers)', actor_rollout_ref, 'ray::workerdict']
  mindie:
    - match: ['mindie[-_](llm|service)', mindieservice, atb_llm, maxprefilltokens]
  torch:
    - match: ['/torch/', 'torch[-_]npu', by pytorch, 'torch not compiled', 'pta call acl']
  vllm:
    - match: ['vllm[-_/.]\w', 'vllm (serve|ascend)', npumodelrunner, gpu_memory_utilization, gpu memory utilization, available kv cache memory]
    - match: ['_opnamespace. ._c_ascend', camem allocator, available ascend quantizer]
    - match: [vllmworker, enginecore, '\(worker_tp', '\(worker_dp', '\(apiserver pid', 'multiproc_executor\.py']
      in_prefix: true
    # Every start of vLLM on Ascend prints these lines.
    - noise: true
      match:
        - platform plugin ascend is activated
        - plugin ascend loaded
        - 'ascend( ->|, value=) vllm_ascend:register'
        - 'is already registered, and will be overwritten by the new model class( vllm_ascend)?'
        - 'not implemented in <vllm_ascend'
        - 'triton (is )?not installed( or not compatible)?(; certain|\. using dummy)'
        - 'triton is installed but \d active driver\(s\) found \(expected 1\)\. disabling triton to prevent runtime errors'
