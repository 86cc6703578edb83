# What to write in place of a call that falls back or is rejected.
#   when     Conditions that must all hold. `op`, `api`, `module`, `dtype` and `chip` are patterns for the whole
#            value, and `error` is one for a part of the error. `outcome` is fallback or rejected.
#   en, zh   The text, in which {before} and {after} quote the proof. `source` documents the cause.
#   proof    `given` runs first, with the framework, `F`, `transformers`, `device`, `rand(SHAPE)`, and
#            `weights(SHAPE)` for a tensor whose gradient is compared. `before` and `after` each end in a tensor.
#            `before` must get this remedy on each of `chips` (910b, 310p and 910), `after` must have no finding,
#            and both must agree within `tolerance` (0.0001).
# Run the proofs with: pytest -m "" tests/check/test_check_remedies.py
# The first remedy that applies is given, so the causes that any operator can meet come first.
x-older: &older [310p, "910"]
x-newer: &newer [910b]
x-llama: &llama |
  config = transformers.LlamaConfig(
      vocab_size=16, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2
  )
  def run(**options):
      model = transformers.AutoModel.from_config(config, **options).to(device).eval()
      with torch.no_grad():
          return model(torch.arange(4)[None].to(device), use_cache=False).last_hidden_state

torch:
  bfloat16-in-transformers:
    when: {outcome: rejected, module: '(transformers|peft)\..*', error: &no-bfloat16 has no bfloat16}
    en: >-
      This chip has no bfloat16. Load the model with `dtype=torch.float16` (`torch_dtype` before
      transformers 4.56), and turn `bf16` off in a Trainer. If the program has no such option, change the dtype
      in the model's `config.json`. float16 overflows above 65504, so check the results.
    zh: 该芯片不支持 bfloat16。请用 `dtype=torch.float16` 加载模型（transformers 4.56 之前为 `torch_dtype`），并关闭 Trainer 的 `bf16`。如果程序没有该选项，请修改模型 `config.json` 中的数据类型。float16 超过 65504 会溢出，请核对结果。
    source: https://github.com/hiyouga/LlamaFactory/issues/7522
    proof:
      chips: *older
      given: *llama
      before: run(dtype=torch.bfloat16, attn_implementation="eager")
      after: run(dtype=torch.float16, attn_implementation="eager")
      tolerance: 0.05
  bfloat16:
    when: {outcome: rejected, error: *no-bfloat16}
    en: >-
      This chip has no bfloat16. Use `torch.float16` in its place, in `autocast` too. float16 overflows
      above 65504, so train with a `GradScaler`, or use float32.
    zh: 该芯片不支持 bfloat16。请改用 `torch.float16`，`autocast` 中也是如此。float16 超过 65504 会溢出，因此训练时请使用 `GradScaler`，或改用 float32。
    source: https://github.com/hiyouga/LlamaFactory/issues/4165
    proof:
      chips: *older
      given: x = torch.randn(4, 4)
      before: x.to(torch.bfloat16).to(device) + 1
      after: x.to(torch.float16).to(device) + 1
      tolerance: 0.05
  complex-without-jit:
    when: {outcome: rejected, error: 'support Complex dtype.*jit_compile=False'}
    en: >-
      The operators that this chip uses by default take no complex numbers. Call
      `torch.npu.set_compile_mode(jit_compile=False)` at the start of the program, and check again,
      because that changes how every operator runs.
    zh: 该芯片默认使用的算子不支持复数。请在程序开头调用 `torch.npu.set_compile_mode(jit_compile=False)`，然后重新检查，因为这会改变所有算子的执行方式。
    source: &compile-mode https://github.com/Ascend/pytorch/blob/106b1baaa64a5f23be76da3e8aebbc70afda6fcc/torch_npu/npu/npu_config.py
    proof:
      chips: *older
      given: x, y = torch.view_as_complex(rand(4, 2)), torch.view_as_complex(rand(4, 2))
      before: x * y
      after: |
        torch.npu.set_compile_mode(jit_compile=False)
        x * y
  internal-format:
    when: {op: '_foreach_\w+', outcome: rejected, error: do not support internal format}
    en: >-
      This chip keeps some tensors in layouts of its own, which this operator does not take. Set
      `torch.npu.config.allow_internal_format = False` before you move the model, which may make it slower.
      Or pass `foreach=False` where that option exists.
    zh: 该芯片会以私有格式存放部分张量，而此算子不支持这些格式。请在移动模型之前设置 `torch.npu.config.allow_internal_format = False`（这可能降低速度），或在有该选项的地方传入 `foreach=False`。
    source: https://github.com/Ascend/pytorch/blob/106b1baaa64a5f23be76da3e8aebbc70afda6fcc/torch_npu/npu/npu_config.py
    proof:
      chips: ["910"]
      given: |
        def average():
            weights = [torch.nn.Conv2d(16, 16, 3).to(device).weight.detach() for _ in range(2)]
            torch._foreach_lerp_(weights[:1], weights[1:], 0.5)
            return weights[0]
      before: average()
      after: |
        torch.npu.config.allow_internal_format = False
        average()
  channels-last:
    when: {outcome: rejected, error: 'Only contiguous_format or preserve_format'}
    en: >-
      The plugin does not take `torch.channels_last`. Leave that memory format out, or turn off the
      program's option for it. The values stay the same.
    zh: 插件不支持 `torch.channels_last`。请去掉该内存格式，或关闭程序中对应的选项。计算结果不变。
    source: https://pytorch.org/docs/stable/tensor_attributes.html#torch-memory-format
    proof:
      given: x = rand(2, 3, 4, 4)
      before: x.to(memory_format=torch.channels_last)
      after: x
  rank:
    when: {outcome: rejected, error: 'to 8 dimensions for .*, and not (9|\d\d)'}
    en: >-
      CANN takes at most 8 dimensions here. Merge the dimensions that stay next to each other, and leave
      out those of size 1, or reorder in two steps. For example, replace {before} with {after}.
    zh: CANN 在此处最多支持 8 维。请合并始终相邻的维度并去掉大小为 1 的维度，或分两步重排。例如，把 {before} 改为 {after}。
    source: https://github.com/sgl-project/sglang/issues/14159
    proof:
      chips: *newer
      given: x = rand(*[2] * 9)
      before: x.permute(0, 3, 4, 6, 7, 2, 1, 5, 8).flatten()
      after: x.flatten(6, 7).flatten(3, 4).permute(0, 3, 5, 2, 1, 4, 6).flatten()
  float64:
    when: {outcome: rejected, error: 'float32.* and not float64'}
    en: >-
      CANN refuses float64 here. Make the tensor float32, as in {after}. NumPy's arrays are float64 by default.
      If you need the precision, compute this step on the CPU.
    zh: CANN 在此处不支持 float64。请把张量转为 float32，例如 {after}。NumPy 数组默认为 float64。如果需要该精度，请在 CPU 上计算这一步。
    source: https://github.com/huggingface/diffusers/issues/10428
    proof:
      chips: *newer
      given: x = torch.randn(4, 4, dtype=torch.float64).to(device)
      before: x.repeat_interleave(2, 0)
      after: x.float().repeat_interleave(2, 0)
  complex-abs:
    when: {op: abs, outcome: rejected, error: &not-complex and not complex}
    en: CANN refuses complex numbers here. Replace {before} with {after}.
    zh: CANN 在此处不支持复数。请把 {before} 改为 {after}。
    source: https://pytorch.org/docs/stable/generated/torch.view_as_real.html
    proof:
      chips: [310p]
      given: |
        torch.npu.set_compile_mode(jit_compile=False)
        z = torch.view_as_complex(rand(4, 2))
      before: z.abs()
      after: torch.view_as_real(z).norm(dim=-1)
  complex-matmul:
    when: {op: &products 'matmul|mm|bmm', outcome: rejected, error: *not-complex}
    en: CANN multiplies no complex matrices. Replace {before} with {after}.
    zh: CANN 不支持复数矩阵乘法。请把 {before} 改为 {after}。
    source: https://pytorch.org/docs/stable/complex_numbers.html
    proof:
      chips: *newer
      given: a, b = torch.view_as_complex(rand(4, 4, 2)), torch.view_as_complex(rand(4, 4, 2))
      before: a @ b
      after: torch.complex(a.real @ b.real - a.imag @ b.imag, a.real @ b.imag + a.imag @ b.real)
  complex:
    when: {outcome: rejected, error: *not-complex}
    en: >-
      CANN refuses complex numbers here. Work on the real and imaginary parts. For example, replace {before} with {after}.
    zh: CANN 在此处不支持复数。请改为处理实部和虚部。例如，把 {before} 改为 {after}。
    source: https://pytorch.org/docs/stable/complex_numbers.html
    proof:
      chips: *newer
      given: z, index = torch.view_as_complex(rand(4, 2)), torch.tensor([2, 0]).to(device)
      before: z[index]
      after: torch.view_as_complex(torch.view_as_real(z)[index])
  integer-matmul:
    when: {op: *products, outcome: rejected, error: 'and not u?int'}
    en: >-
      CANN multiplies no integer matrices. Replace {before} with {after}. That is exact while every sum is
      below 2 to the power of 24, unless the chip computes float32 in a shorter type.
    zh: CANN 不支持整数矩阵乘法。请把 {before} 改为 {after}。只要每个和都小于 2 的 24 次方，且芯片不以更低精度计算 float32，结果就是精确的。
    source: https://github.com/hicann/ops-nn/tree/v9.1.0/matmul/mat_mul_v3
    proof:
      chips: *newer
      given: a = b = torch.arange(16).view(4, 4).to(device)
      before: a @ b
      after: (a.float() @ b.float()).to(a.dtype)
  other-integers:
    when: {outcome: rejected, error: '\bint64\b.* and not (bool|int8|int16|uint\d+)'}
    en: >-
      CANN refuses this dtype here, but takes int64. Use int64 for this call, and convert the result if
      you need to. For example, replace {before} with {after}.
    zh: CANN 在此处不支持该数据类型，但支持 int64。请在这次调用中使用 int64，必要时再转换结果。例如，把 {before} 改为 {after}。
    source: https://github.com/Ascend/pytorch/issues/158
    proof:
      chips: *newer
      given: mask = rand(4, 4) > 0
      before: mask.cumprod(0)
      after: mask.long().cumprod(0)

  attention-in-transformers:
    when: {op: _safe_softmax, module: 'transformers\..*'}
    en: >-
      Pass `attn_implementation="eager"` to `from_pretrained`, or in `model_kwargs` to `pipeline`.
      In ms-swift that is `--attn_impl eager`, and in LLaMA-Factory `flash_attn: disabled`.
    zh: >-
      请向 `from_pretrained` 传入 `attn_implementation="eager"`（对于 `pipeline`，放在 `model_kwargs` 中）。在 ms-swift 中对应 `--attn_impl eager`，在 LLaMA-Factory 中对应 `flash_attn: disabled`。
    source: https://huggingface.co/docs/transformers/attention_interface
    proof:
      chips: *older
      given: *llama
      before: run()
      after: run(attn_implementation="eager")
  attention-without-jit:
    when: {op: _safe_softmax, chip: 310p}
    en: >-
      Call `torch.npu.set_compile_mode(jit_compile=False)` at the start of the program, and check again,
      because that changes how every operator runs.
    zh: 请在程序开头调用 `torch.npu.set_compile_mode(jit_compile=False)`，然后重新检查，因为这会改变所有算子的执行方式。
    source: *compile-mode
    proof:
      chips: [310p]
      given: &attention |
        q, k, v = (weights(1, 2, 4, 8) for _ in range(3))
        mask = torch.full((4, 4), -torch.inf).triu(1).to(device)
      before: F.scaled_dot_product_attention(q, k, v, mask)
      after: |
        torch.npu.set_compile_mode(jit_compile=False)
        F.scaled_dot_product_attention(q, k, v, mask)
  attention:
    when: {op: _safe_softmax}
    en: Replace {before} with {after}. Here `mask` is 0 or `-inf`, and a row that is all `-inf` gives NaN.
    zh: 请把 {before} 改为 {after}。其中 `mask` 的值为 0 或 `-inf`，全为 `-inf` 的行会得到 NaN。
    source: https://pytorch.org/docs/stable/generated/torch.nn.functional.scaled_dot_product_attention.html
    proof:
      chips: ["910"]
      given: *attention
      before: F.scaled_dot_product_attention(q, k, v, mask)
      after: (q @ k.mT / q.shape[-1] ** 0.5 + mask).softmax(-1) @ v
  # On the 910 the plain layers are no remedy, because they need _safe_softmax.
  fused-encoder-without-jit:
    when:
      op: &fused '_transformer_encoder_layer_fwd|_native_multi_head_attention|_nested_tensor_from_mask\w*'
      chip: 310p
    en: >-
      For inference, torch uses a fused form of its attention layers. At the start of the program, turn that
      off with `torch.backends.mha.set_fastpath_enabled(False)`. On this chip the plain layers also need
      `torch.npu.set_compile_mode(jit_compile=False)`.
    zh: 推理时，torch 会使用注意力层的融合实现。请在程序开头调用 `torch.backends.mha.set_fastpath_enabled(False)` 将其关闭。在该芯片上，非融合实现还需要 `torch.npu.set_compile_mode(jit_compile=False)`。
    source: &fast-path https://pytorch.org/docs/stable/backends.html#module-torch.backends.mha
    proof:
      chips: [310p]
      given: &encoder |
        layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
        layer, x = layer.requires_grad_(False).eval().to(device), rand(2, 5, 16)
      before: layer(x)
      after: |
        torch.backends.mha.set_fastpath_enabled(False)
        torch.npu.set_compile_mode(jit_compile=False)
        layer(x)
  fused-encoder:
    when: {op: *fused, chip: 910b|a3|950}
    en: >-
      For inference, torch uses a fused form of its attention layers. At the start of the program, turn that
      off with `torch.backends.mha.set_fastpath_enabled(False)`.
    zh: 推理时，torch 会使用注意力层的融合实现。请在程序开头调用 `torch.backends.mha.set_fastpath_enabled(False)` 将其关闭。
    source: *fast-path
    proof:
      chips: *newer
      given: *encoder
      before: layer(x)
      after: |
        torch.backends.mha.set_fastpath_enabled(False)
        layer(x)
  fused-optimizer:
    when: {op: '_fused_(adamw?|sgd|adagrad)_?'}
    en: Create the optimizer without `fused=True`.
    zh: 创建优化器时请去掉 `fused=True`。
    source: https://pytorch.org/docs/stable/optim.html#algorithms
    proof:
      given: |
        weight = weights(4, 4)
        weight.grad = rand(4, 4)
      before: |
        torch.optim.Adam([weight], fused=True).step()
        weight.detach()
      after: |
        torch.optim.Adam([weight]).step()
        weight.detach()
  torchvision:
    when: {op: 'torchvision::_?(nms|roi_align|roi_pool|deform_conv2d)(_backward)?'}
    en: >-
      Ascend's plugin torchvision_npu has nms, roi_align, roi_pool and deform_conv2d. Build its branch for
      your release of torchvision, and add `import torchvision_npu` after `import torchvision`. It needs a
      real CANN, so `check` will still list this operator.
    zh: 昇腾的 torchvision_npu 插件提供 nms、roi_align、roi_pool 和 deform_conv2d。请编译与所用 torchvision 版本对应的分支，并在 `import torchvision` 之后加上 `import torchvision_npu`。该插件需要真实的 CANN，因此 `check` 仍会列出此算子。
    source: https://github.com/Ascend/vision/blob/29f8392538cb00ca3e598665aaa0b3202b7d89b3/README.md

  fmax:
    when: {op: fmax}
    en: If there is no NaN, use `torch.maximum`. Otherwise replace {before} with {after}.
    zh: 如果没有 NaN，请使用 `torch.maximum`。否则请把 {before} 改为 {after}。
    source: https://pytorch.org/docs/stable/generated/torch.fmax.html
    proof:
      given: &with-nan |
        x = torch.tensor([1, torch.nan, 3, torch.nan, -2, torch.inf]).to(device)
        y = torch.tensor([2, 1, torch.nan, torch.nan, -3, 0]).to(device)
      before: torch.fmax(x, y)
      after: torch.where((x >= y) | y.isnan(), x, y)
  fmin:
    when: {op: fmin}
    en: If there is no NaN, use `torch.minimum`. Otherwise replace {before} with {after}.
    zh: 如果没有 NaN，请使用 `torch.minimum`。否则请把 {before} 改为 {after}。
    source: https://pytorch.org/docs/stable/generated/torch.fmin.html
    proof:
      given: *with-nan
      before: torch.fmin(x, y)
      after: torch.where((x <= y) | y.isnan(), x, y)
  nansum:
    when: {op: nansum}
    en: Replace {before} with {after}. For `nanmean`, divide that by the number of values that are not NaN.
    zh: 请把 {before} 改为 {after}。对于 `nanmean`，再除以非 NaN 值的个数。
    source: https://pytorch.org/docs/stable/generated/torch.nansum.html
    proof:
      chips: *older
      given: x = torch.tensor([1, torch.nan, 3]).to(device)
      before: x.nansum()
      after: x.masked_fill(x.isnan(), 0).sum()
  logit:
    when: {op: 'logit(_|_backward)?'}
    en: &replace Replace {before} with {after}.
    zh: &replace-zh 请把 {before} 改为 {after}。
    source: https://pytorch.org/docs/stable/special.html#torch.special.logit
    proof:
      chips: *older
      given: x, eps = weights(4, 4).sigmoid(), 0.2
      before: torch.logit(x, eps)
      after: |
        p = x.clamp(eps, 1 - eps)
        torch.log(p / (1 - p))
  sinc:
    when: {op: 'sinc_?'}
    en: *replace
    zh: *replace-zh
    source: https://pytorch.org/docs/stable/special.html#torch.special.sinc
    proof:
      chips: *older
      given: x = torch.linspace(-2, 2, 9).to(device)
      before: torch.sinc(x)
      after: |
        t = torch.pi * x.masked_fill(x == 0, 1e-20)
        t.sin() / t
  entr:
    when: {op: special_entr}
    en: For values that are not negative, replace {before} with {after}.
    zh: 对于非负值，请把 {before} 改为 {after}。
    source: https://pytorch.org/docs/stable/special.html#torch.special.entr
    proof:
      given: p = rand(4, 4).relu()
      before: torch.special.entr(p)
      after: -torch.xlogy(p, p)
  copysign:
    when: {op: 'copysign_?'}
    en: Replace {before} with {after}. That treats -0.0 in `y` as positive.
    zh: 请把 {before} 改为 {after}。这样会把 `y` 中的 -0.0 当作正数。
    source: https://pytorch.org/docs/stable/generated/torch.copysign.html
    proof:
      given: &two x, y = weights(4, 4), rand(4, 4)
      before: torch.copysign(x, y)
      after: torch.where(y < 0, -x.abs(), x.abs())
  hypot:
    when: {op: 'hypot_?'}
    en: Replace {before} with {after}. Use float32, because the squares overflow early in float16.
    zh: 请把 {before} 改为 {after}。请使用 float32，因为平方在 float16 中很容易溢出。
    source: https://pytorch.org/docs/stable/generated/torch.hypot.html
    proof:
      given: *two
      before: torch.hypot(x, y)
      after: torch.sqrt(x * x + y * y)
  shift:
    when: {op: 'bitwise_(left|right)_shift_?'}
    en: The plugin has the operators `<<` and `>>`, but not these functions. Replace {before} with {after}.
    zh: 插件支持运算符 `<<` 和 `>>`，但不支持这些函数。请把 {before} 改为 {after}。
    source: https://pytorch.org/docs/stable/generated/torch.bitwise_left_shift.html
    proof:
      given: x = n = torch.arange(8, dtype=torch.int32).to(device)
      before: torch.bitwise_left_shift(x, n)
      after: x << n
  isin:
    when: {op: isin}
    en: Use a later torch-npu. Traces of 2.10.0.post4 and 2.12.0 show no fallback for this operator.
    zh: 请使用更新的 torch-npu。对 2.10.0.post4 和 2.12.0 的追踪显示，此算子不会回退到 CPU。
    source: https://github.com/Ascend/pytorch/issues/40
  scatter-reduce:
    when: {op: 'scatter_reduce_?'}
    en: For a sum, replace {before} with {after}. For a mean, also add up ones in that way, and divide.
    zh: 求和时，请把 {before} 改为 {after}。求平均值时，再用同样的方法累加 1 得到个数，然后相除。
    source: https://pytorch.org/docs/stable/generated/torch.Tensor.scatter_add_.html
    proof:
      given: x, src, dim, index = rand(3), weights(4), 0, torch.tensor([0, 2, 2, 1]).to(device)
      before: x.scatter_reduce(dim, index, src, "sum")
      after: x.scatter_add(dim, index, src)
  unfold:
    when: {op: unfold_backward}
    en: Only the gradient falls back. Replace {before} with {after}.
    zh: 只有梯度计算会回退到 CPU。请把 {before} 改为 {after}。
    source: https://pytorch.org/docs/stable/generated/torch.Tensor.unfold.html
    proof:
      chips: *older
      given: x, size, step = weights(2, 9), 4, 2
      before: x.unfold(-1, size, step)
      after: torch.stack([x[..., i:i + size] for i in range(0, x.shape[-1] - size + 1, step)], -2)
  huber-loss:
    when: {op: 'huber_loss(_backward)?'}
    en: *replace
    zh: *replace-zh
    source: https://pytorch.org/docs/stable/generated/torch.nn.HuberLoss.html
    proof:
      given: x, y, delta = weights(4, 4), rand(4, 4), 0.5
      before: F.huber_loss(x, y, delta=delta)
      after: delta * F.smooth_l1_loss(x, y, beta=delta)
  embedding-bag:
    when: {op: '_embedding_bag\w*_backward'}
    en: Only the gradient falls back. For bags of one length, replace {before} with {after}.
    zh: 只有梯度计算会回退到 CPU。如果各 bag 长度相同，请把 {before} 改为 {after}。
    source: https://pytorch.org/docs/stable/generated/torch.nn.EmbeddingBag.html
    proof:
      given: weight, ids = weights(6, 4), torch.tensor([[0, 2, 2], [5, 1, 0]]).to(device)
      before: F.embedding_bag(ids, weight, mode="mean")
      after: F.embedding(ids, weight).mean(1)
  inverse:
    when: {op: linalg_inv_ex}
    en: If the matrix never changes, invert it once. Otherwise replace {before} with {after}.
    zh: 如果矩阵不变，请只求一次逆。否则请把 {before} 改为 {after}。
    source: &qr https://pytorch.org/docs/stable/generated/torch.linalg.qr.html
    proof:
      given: &system |
        a, b = (torch.randn(2, 4, 4) + 4 * torch.eye(4)).to(device), rand(2, 4, 3)
      before: torch.linalg.inv(a)
      after: |
        q, r = torch.linalg.qr(a)
        torch.linalg.solve_triangular(r, q.mT, upper=True)
  solve:
    when: {op: '_linalg_solve_ex|linalg_lstsq'}
    en: For a real matrix whose columns are independent, replace {before} or `lstsq` with {after}.
    zh: 对于列线性无关的实矩阵，请把 {before} 或 `lstsq` 改为 {after}。
    source: *qr
    proof:
      given: *system
      before: torch.linalg.solve(a, b)
      after: |
        q, r = torch.linalg.qr(a)
        torch.linalg.solve_triangular(r, q.mT @ b, upper=True)
  log-determinant:
    when: {op: _linalg_slogdet}
    en: If you do not need the sign, replace {before} with {after}.
    zh: 如果不需要符号，请把 {before} 改为 {after}。
    source: *qr
    proof:
      given: *system
      before: torch.linalg.slogdet(a).logabsdet
      after: torch.linalg.qr(a).R.diagonal(0, -2, -1).abs().log().sum(-1)
  cholesky:
    when: {op: 'linalg_cholesky(_ex)?', outcome: rejected, error: does not run on}
    en: CANN has no such operator for this chip. Compute it on the CPU, with {after}.
    zh: CANN 在该芯片上没有此算子。请在 CPU 上计算：{after}。
    source: https://github.com/hicann/ops-math/tree/v9.1.0/math/cholesky
    proof:
      chips: *older
      given: a = (torch.ones(4, 4) + torch.eye(4)).to(device)
      before: torch.linalg.cholesky(a)
      after: torch.linalg.cholesky(a.cpu()).to(a.device)

paddle:
  recurrent-gradient:
    when: {op: rnn_grad}
    en: >-
      The plugin has no gradient for the fused recurrent layers. For training, build the layer from its
      cell, such as `paddle.nn.RNN(paddle.nn.LSTMCell(inputs, hidden))`, which runs more and smaller kernels.
    zh: 插件没有融合循环层的梯度实现。训练时请用单元构建该层，例如 `paddle.nn.RNN(paddle.nn.LSTMCell(inputs, hidden))`，这样会运行更多、更小的算子。
    source: &kernels https://github.com/PaddlePaddle/PaddleCustomDevice/tree/develop/backends/npu/kernels
    proof:
      chips: *newer
      given: |
        x, fused, plain = weights(2, 3, 4), paddle.nn.LSTM(4, 4), paddle.nn.RNN(paddle.nn.LSTMCell(4, 4))
        for own, other in zip(plain.parameters(), fused.parameters()):
            own.set_value(other.numpy())
      before: fused(x)[0]
      after: plain(x)[0]
  fmax:
    when: {op: 'fmax(_grad)?'}
    en: If there is no NaN, replace {before} with {after}.
    zh: 如果没有 NaN，请把 {before} 改为 {after}。
    source: *kernels
    proof:
      chips: *newer
      given: *two
      before: paddle.fmax(x, y)
      after: paddle.maximum(x, y)
  lerp:
    when: {op: 'lerp(_grad)?'}
    en: *replace
    zh: *replace-zh
    source: *kernels
    proof:
      chips: *newer
      given: x, y, weight = weights(4, 4), rand(4, 4), 0.25
      before: paddle.lerp(x, y, weight)
      after: x + weight * (y - x)
  pixel-shuffle:
    when: {op: 'pixel_shuffle(_grad)?'}
    en: Where `x` has the shape `[n, c, h, w]`, replace {before} with {after}.
    zh: 设 `x` 的形状为 `[n, c, h, w]`，请把 {before} 改为 {after}。
    source: *kernels
    proof:
      chips: *newer
      given: |
        n, c, h, w, r = 2, 8, 3, 5, 2
        x = weights(n, c, h, w)
      before: F.pixel_shuffle(x, r)
      after: x.reshape([n, -1, r, r, h, w]).transpose([0, 1, 4, 2, 5, 3]).reshape([n, -1, h * r, w * r])
  float64:
    when: {outcome: fallback, dtype: float64}
    en: >-
      Many of the plugin's kernels take float32 but not float64. Convert the tensor, as in {after}, and
      check again. NumPy's arrays are float64 by default.
    zh: 插件的许多算子实现支持 float32，但不支持 float64。请转换张量，例如 {after}，然后重新检查。NumPy 数组默认为 float64。
    source: *kernels
    proof:
      chips: *newer
      given: x = rand(4, 4).astype("float64")
      before: paddle.tanh(x)
      after: paddle.tanh(x.astype("float32"))
