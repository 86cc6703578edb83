"""Two training steps of ResNet-18, on whichever device is the current one."""

import paddle

paddle.seed(0)
model = paddle.vision.models.resnet18(num_classes=10)
optimizer = paddle.optimizer.Momentum(0.001, parameters=model.parameters())
images, labels = paddle.randn([2, 3, 32, 32]), paddle.to_tensor([1, 2])
for _ in range(2):
    paddle.nn.functional.cross_entropy(model(images), labels).backward()
    optimizer.step()
    optimizer.clear_grad()
