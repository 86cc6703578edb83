"""Each model must give the CPU's outputs and gradients on the device. It prints one line for each."""

import copy
import sys
import threading

import torch
import torchvision
import transformers
from torch import nn
from torch.utils.checkpoint import checkpoint

DEVICE = sys.argv[1]


def llama():
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
    config = transformers.LlamaConfig(vocab_size=99, num_hidden_layers=2, **sizes)
    return transformers.LlamaForCausalLM(config)


def bert():
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
    sizes |= {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    return transformers.BertForMaskedLM(
        transformers.BertConfig(vocab_size=99, num_hidden_layers=2, **sizes)
    )


def fused(model, x):
    """The plugin's own functions on the device, and torch's on the CPU."""
    x = model(x)
    if x.device.type == "cpu":
        x = nn.functional.rms_norm(x, [16], model.bias, 1e-6)
        return nn.functional.scaled_dot_product_attention(x, x, x, scale=1.0)
    x = torch.ops.npu.npu_rms_norm(x, model.bias)[0]
    return torch.ops.npu.npu_fusion_attention(x, x, x, 2, "BNSD")[0]


def shaped_by_values(model, x):
    """The plugin reads lengths and counts back, or calls CANN with no operator in between."""
    counts = torch.tensor([1, 2, 0, 3], device=x.device)
    x = model(x) * torch.hann_window(4, dtype=x.dtype, device=x.device) + nn.functional.one_hot(
        counts
    )
    x = x.repeat_interleave(counts, 0)
    labels, lengths = counts[None, :2], torch.tensor([6])
    return (
        x[x > 0].sum()
        + nn.functional.l1_loss(x, torch.ones_like(x))
        + nn.functional.ctc_loss(x[:, None].log_softmax(2), labels, lengths, lengths // 3)
    )


MODELS = {
    "resnet": (torchvision.models.resnet18, torch.randn(4, 3, 64, 64), lambda m, x: m(x)),
    "llama": (llama, torch.randint(99, (2, 9)), lambda m, x: m(x, labels=x).loss),
    "bert": (bert, torch.randint(99, (2, 9)), lambda m, x: m(x, x > 9, labels=x).loss),
    "lstm": (lambda: nn.LSTM(5, 7, 2), torch.randn(4, 3, 5), lambda m, x: m(x)[0]),
    "gru": (lambda: nn.GRU(5, 7), torch.randn(4, 3, 5), lambda m, x: m(x)[0]),
    "encoder": (
        lambda: nn.TransformerEncoderLayer(32, 2, 16, dropout=0),
        torch.randn(4, 3, 32),
        lambda m, x: checkpoint(m, x, use_reentrant=False)[..., :5],
    ),
    "dropout": (
        lambda: nn.Sequential(
            nn.Linear(8, 8), nn.Dropout(), nn.Linear(8, 8), nn.Dropout(0.2, True)
        ),
        torch.randn(4, 8),
        lambda m, x: m(x),
    ),
    "pools": (
        lambda: nn.Sequential(nn.Conv3d(1, 2, 1), nn.MaxPool3d(2), nn.LogSigmoid(), nn.PReLU()),
        torch.randn(2, 1, 4, 4, 4),
        lambda m, x: m(x),
    ),
    "counts": (lambda: nn.Linear(4, 4), torch.randn(4, 4), shaped_by_values),
    "fused": (lambda: nn.Linear(16, 16), torch.randn(1, 2, 4, 16), fused),
}


def train(model, x, call, device):
    model = copy.deepcopy(model).to(device)
    optimizer = torch.optim.AdamW(model.parameters())
    torch.manual_seed(1)
    loss = call(model, x.to(device)).square().mean()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    gradients = torch.cat([weight.grad.flatten() for weight in model.parameters()])
    optimizer.step()
    return loss.item(), gradients.cpu()


def compare(name):
    make, x, call = MODELS[name]
    model = make()
    (loss, gradients), (cpu_loss, cpu_gradients) = (
        train(model, x, call, d) for d in (DEVICE, "cpu")
    )
    error = (gradients - cpu_gradients).norm() / cpu_gradients.norm()
    is_true = abs(loss - cpu_loss) < 1e-4 * cpu_loss and error < 1e-2
    print(name, "true" if is_true else f"differs: {loss}, {cpu_loss}, {error}")


for name in MODELS:
    thread = threading.Thread(target=compare, args=[name])
    thread.start()
    thread.join()

model, prompt = llama().eval(), torch.tensor([[1, 5, 7]])
tokens = []
for device in ("cpu", DEVICE):
    model.to(device)
    torch.manual_seed(2)
    with torch.inference_mode():
        tokens.append(model.generate(prompt.to(device), max_new_tokens=8, do_sample=True).tolist())
print("generate", "true" if tokens[0] == tokens[1] else f"differs: {tokens}")
print(torch.arange(4, device=DEVICE).view(2, 2).t()[0])
