"""Climbs from zeroshot-small towards the paper's recipe on three pans, to see whether the score still moves.

python benchmarks/recipe_size.py

By the arithmetic of its networks, it takes about three hours on one core. Repeating the command resumes it.
The last rung, zeroshot-paper itself, is in benchmarks/gpu.py.
"""

import hdrbench

SCENES = ["circus*", "kiara*", "lebombo*"]
QUARTER_WIDTH, HALF_WIDTH = [16, 32, 64, 128], [32, 64, 128, 256]

# Each rung's changes to zeroshot-small. Wider networks get a learning rate nearer to the paper's 1e-4.
RUNGS = {
    "small": {},
    "all-epochs": {"epochs": 128},
    "whole-frames": {"patch": 0},
    "whole-frames-all-epochs": {"patch": 0, "epochs": 128},
    "quarter-width": {"patch": 0, "channels": QUARTER_WIDTH, "learning_rate": 1e-3},
    "half-width": {"patch": 0, "channels": HALF_WIDTH, "learning_rate": 3e-4},
}
METHODS = dict.fromkeys(RUNGS, "zeroshot-small")
OVERRIDES = {f"{rung}.{key}": value for rung, changes in RUNGS.items() for key, value in changes.items()}


def main():
    scores = hdrbench.run(
        METHODS,
        "polyhaven",
        "pu21_psnr",
        scenes=SCENES,
        overrides=OVERRIDES,
        leaderboard=False,
        out="runs/recipe-size",
    )
    table = scores.pivot_table(index="method", columns="scene", values="value", sort=False)
    print(table.assign(mean=table.mean(axis=1)).round(2).to_string())


if __name__ == "__main__":
    main()
