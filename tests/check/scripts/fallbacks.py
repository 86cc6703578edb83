"""Code with known fallbacks. A comment names what is expected at its line."""

import sys

import torch
import torchvision
from torch import nn

device = sys.argv[1]


class Orthogonal(nn.Linear):
    def __init__(self):
        super().__init__(4, 4, device=device)
        self.floor = torch.fmin(self.weight, self.weight)  # Construction is excused.


Orthogonal()
layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval().to(device)
detector = torchvision.models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(
    weights=None, weights_backbone=None, min_size=64, max_size=64, rpn_score_thresh=0, num_classes=3
)
detector.eval().to(device)
with torch.no_grad():
    layer(torch.randn(2, 5, 16).to(device))  # _transformer_encoder_layer_fwd
    detector([torch.rand(3, 64, 64).to(device)])  # torchvision::nms torchvision::roi_align

x = torch.rand(512, 512).to(device).requires_grad_()
for _ in range(3):
    y = torch.fmax(x, x)  # fmax
z = torch.sinc(x[0].detach())  # sinc
windows = x[0].unfold(0, 4, 2)  # unfold_backward
windows.sum().backward()
wide = x.detach().double()  # float64
short = x.detach().bfloat16() + 1  # bfloat16
