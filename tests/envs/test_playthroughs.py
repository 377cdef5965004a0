import json

import pytest
from playing import SETUPS, is_over, play
from playthroughs import entry, header, path_of, table_for


@pytest.mark.parametrize("setup", SETUPS)
def test_this_version_still_plays_its_recorded_games(setup):
    env = table_for(setup)
    for number, line in enumerate(map(json.loads, path_of(setup).read_text().splitlines())):
        if "action" in line:
            play(env, line["action"])
            assert entry(env, env.action_names.index(line["action"])) == line, f"line {number + 1}"
            continue
        if number:
            assert is_over(env)
            env.reset()
        assert header(env) == line
    assert is_over(env)
