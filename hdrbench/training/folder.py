"""The output folder of a training: what it was made from, and its losses."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from hdrbench.core.atomic import read_json, replacing, write_json
from hdrbench.core.errors import InputError
from hdrbench.core.folders import claim_folder
from hdrbench.core.hashing import file_hashes
from hdrbench.core.settings import digest
from hdrbench.training.trained_file import SUFFIX

RECORD, HASHES = "training.json", "hashes.json"
LOSS_COLUMNS = ["network", "step", "training", "validation"]


class TrainingFolder:
    """A folder that is new or empty, or that holds a training, finished or not.

    Args:
        path: The folder.
        sources: The folders that training reads, which the output must stay out of.
    """

    def __init__(self, path: Path, sources: Iterable[Path]) -> None:
        self.path = path
        self._hashes: dict[str, str] = {}
        self._losses: list[Sequence[Any]] = []
        claim_folder(path, lambda folder: (folder / RECORD).is_file() or (folder / HASHES).is_file(), sources)

    def hashes_of(self, files: Sequence[Path]) -> list[str]:
        """Hash the content of files. The folder remembers the hashes, so that resuming is quick.

        Args:
            files: The files.

        Returns:
            Their hashes, in the same order.
        """
        hashes = file_hashes(files, self.path / HASHES)
        return [hashes[file] for file in files]

    def require_made_from(self, made_from: Mapping[str, Any]) -> None:
        """Record what a new training is made from, or make sure that the folder's was made from the same.

        Args:
            made_from: Everything that decides the weights, as JSON values. A key, such as "settings", is
                what the message calls that part if it differs.
        """
        self._hashes = {part: digest(value) for part, value in made_from.items()}
        if (self.path / RECORD).exists() or any(self.path.glob(f"*{SUFFIX}")):
            self._losses = self._earlier_losses(read_json(self.path / RECORD))
        self._write()

    def _earlier_losses(self, record: Any) -> list[Sequence[Any]]:
        if not (isinstance(record, dict) and "made_from" in record):
            raise InputError(
                f"{self.path}: holds a training whose code and data are not on record. Its weights can still "
                "be used as a method. To train again, choose another --out."
            )
        if changed := [
            part for part, value in self._hashes.items() if record["made_from"].get(part) != value
        ]:
            raise InputError(
                f"{self.path}: holds a training with other {' and other '.join(changed)}. "
                "Choose another --out, or delete that folder."
            )
        return record["losses"]

    def _write(self) -> None:
        write_json(self.path / RECORD, {"made_from": self._hashes, "losses": self._losses})

    def log(self, network: str, step: int, training: float, validation: float) -> None:
        """Record the losses at one step, and renew loss.csv and loss.png.

        Args:
            network: The name of the network that is being trained.
            step: The number of steps taken. After a resumption, later rows of that network are dropped.
            training: The loss on the training scenes.
            validation: The loss on the held-out scenes.
        """
        self._losses = [row for row in self._losses if row[0] != network or row[1] < step]
        self._losses.append((network, step, training, validation))
        self._write()
        table = pd.DataFrame(self._losses, columns=LOSS_COLUMNS)
        networks = table.groupby("network", sort=False)
        figure = Figure((6, 3.5 * networks.ngroups), layout="constrained")
        for axes, (name, rows) in zip(
            figure.subplots(networks.ngroups, squeeze=False).flat, networks, strict=True
        ):
            rows.plot(x="step", ax=axes, title=name, ylabel="loss", marker=".", grid=True)
        with replacing(self.path / "loss.png") as plot_file, replacing(self.path / "loss.csv") as table_file:
            figure.savefig(plot_file, format="png")
            table.to_csv(table_file, index=False)
