name: Result from a card
description: Send what cann-matrix measured on your Ascend card. 提交在昇腾卡上的实测结果。
title: "Result from a card: "
body:
  - type: markdown
    attributes:
      value: |
        Run these two commands on the host that has the card. Please send the result also if it is a failure.
        请在装有昇腾卡的主机上运行以下两条命令。即使结果是失败，也欢迎提交。

        ```sh
        cann-matrix run --this-card
        cann-matrix share
        ```
  - type: textarea
    id: archive
    attributes:
      label: The archive / 压缩包
      description: Drop reports/card-results.zip here. 请把 reports/card-results.zip 拖到此处。
    validations:
      required: true
  - type: input
    id: machine
    attributes:
      label: The card or server / 昇腾卡或服务器型号
      placeholder: Atlas 800I A2
  - type: textarea
    id: doctor
    attributes:
      label: If the run failed / 如果运行失败
      description: Paste the output of `cann-matrix doctor --markdown`. 请粘贴该命令的输出。
  - type: input
    id: credit
    attributes:
      label: Credit / 署名
      description: The name to credit, if you want one. 如需署名，请填写。
  - type: checkboxes
    id: consent
    attributes:
      label: Consent / 确认
      options:
        - label: I have read what `share` listed, and it may be published. 我已查看 `share` 列出的内容，并同意公开。
          required: true
        - label: It ran on a real card. 该结果来自真实的昇腾卡。
          required: true
