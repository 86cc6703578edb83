print("loss: 1")
