# The project's own tests.
tests.stand_in_toolkit:
  en: "it was built against the recording toolkit, and never against a real CANN"
  zh: "它是基于记录工具包构建的，从未基于真实的 CANN 构建"
