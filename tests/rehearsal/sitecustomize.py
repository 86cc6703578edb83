"""Give the rehearsal's device its values, in each Python process that imports torch_npu."""

import importlib
import importlib.machinery
import sys


class AfterImport:
    def find_spec(self, name, path, target=None):
        spec = name == "torch_npu" and importlib.machinery.PathFinder.find_spec(name, path)
        if not spec:
            return None
        run = spec.loader.exec_module

        def run_and_start(module):
            run(module)
            importlib.import_module("rehearsed_device").start()

        spec.loader.exec_module = run_and_start
        return spec


sys.meta_path.insert(0, AfterImport())
