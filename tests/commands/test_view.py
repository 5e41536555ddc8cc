"""The local viewer gives a run's frames without loss, and nothing else."""

import shutil
import socket
from http.client import HTTPConnection

import numpy as np
import pytest
from serving import serving

import hdrbench


def get(viewer, path):
    connection = HTTPConnection(*viewer.server_address)
    connection.request("GET", path)
    response = connection.getresponse()
    return response.status, response.read()


def test_it_serves_the_scored_frames_and_only_the_run(scenes, cli):
    hdrbench.run("landis", scenes, "pu21_psnr", scenes="one", frames=3, out="run", jobs=1)
    results = hdrbench.Results.load("run")
    with serving(results) as viewer:
        assert viewer.server_address[0] == "127.0.0.1"
        assert b'"served":true' in get(viewer, viewer.prefix)[1]
        frames = {
            kind: get(viewer, f"{viewer.prefix}frame/0/0/{kind}/2")[1] for kind in ("0", "1", "reference")
        }
        scored = {
            m: results.clip("one", m, as_scored=True)[2].tobytes() for m in ("linear", "landis", "reference")
        }
        assert frames["reference"] == scored["reference"]
        assert set(frames.values()) == set(scored.values())
        mask = np.frombuffer(get(viewer, f"{viewer.prefix}frame/0/0/clipped/0")[1], np.uint8)
        assert np.array_equal(mask > 0, (results.clip("one")[0] == 255).any(-1).ravel())

        routes = [
            "run.json",
            "../run.json",
            "scene/1/0",
            "frame/0/0/2/0",
            "frame/0/0/input/3",
            "frame/0/-1/0/0",
        ]
        for path in ["/", "/scene/0/0", "/run.json", *(viewer.prefix + route for route in routes)]:
            assert get(viewer, path) == (404, b"Not found")

    shutil.rmtree("run/store/predictions")
    with serving(results) as viewer:
        answers = dict(get(viewer, f"{viewer.prefix}frame/0/0/{method}/0") for method in range(2))
        assert set(answers) == {200, 410}
        assert b"Repeat the run" in answers[410]

    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("view", "run", "--port", taken.getsockname()[1], "--no-browser")
    assert (outcome.status, "cannot be used" in outcome.err) == (2, True)


def test_it_needs_a_run():
    with pytest.raises(hdrbench.InputError, match="nowhere"):
        hdrbench.view("nowhere")
