project(example)
