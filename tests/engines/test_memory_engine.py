import pytest
from contract import EngineContract
from memory import MemoryEngine

pytestmark = pytest.mark.rules


class TestMemoryEngine(EngineContract):
    @pytest.fixture
    def engine(self):
        return MemoryEngine()
