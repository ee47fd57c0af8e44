import pytest

from tests.sso.realms import Realm, provider_process


@pytest.fixture(scope="session")
def provider():
    with provider_process() as origin:
        yield origin


@pytest.fixture
async def realm(api, provider):
    realm = Realm(api, provider)
    await realm.register()
    return realm
