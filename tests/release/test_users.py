from flarewatch.dashboard.access.role_view import Pseudonyms
from flarewatch.dashboard.access.users import Users
from tests.release.stored_data import STORED, servers


def test_a_users_file_keeps_its_passwords_tokens_roles_and_pseudonyms():
    users, logins = Users.read(STORED / "users.json"), servers().logins
    assert users.has_password("maria", logins["password"])
    roles = [users.users[users.owner_of(token)].role for token in logins["tokens"].values()]
    assert roles == [*logins["tokens"]]
    assert Pseudonyms(None, users.secret).of("OPEN") == logins["pseudonyms"]["OPEN"]
