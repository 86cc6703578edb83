import pytest
from contract import EngineContract
from memory import MemoryEngine


class TestMemoryEngine(EngineContract):
    @pytest.fixture
    def engine(self):
        return MemoryEngine()
