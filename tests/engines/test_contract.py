import pytest
from contract import EngineContract

pytestmark = pytest.mark.docker


class TestRealEngines(EngineContract):
    @pytest.fixture(params=["docker", "local"])
    def engine(self, request):
        return request.param
