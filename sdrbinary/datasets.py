"""The paper's simulation models and its real table."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sdrbinary.core.sample import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Simulated", "fetch_coimbra", "make_model"]

COIMBRA_URL = "https://archive.ics.uci.edu/ml/machine-learning-databases/00451/dataR2.csv"
COIMBRA_SHA256 = "68c56c7e7a38dfff1046a8b35e5b3afc17229eff7fb9d8dca7053442b1c37e7e"
COIMBRA_CELLS_SHA256 = "5131935fa834e097d97dfc6ba43d49426823607a4bdcd423f5a86b5cd72cac3a"
"""Of the names and the values, which a copy keeps whatever its line endings and its way to write numbers."""

_MODELS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "I": lambda a, b: a / (0.5 + (b + 1) ** 2),
    "II": lambda a, b: (a + 0.5) * (b - 0.5) ** 2,
    "III": lambda a, b: np.sin(a) / np.exp(b),
    "IV": lambda a, b: a * (a + b + 1),
    "V": lambda a, b: np.hypot(a, b) * np.log(np.hypot(a, b)),
}


class Simulated(NamedTuple):
    """A simulated data set, in the order of ``wopg(y, X)``.

    Parameters
    ----------
    y : ndarray of shape (n,)
        The classes.
    X : ndarray of shape (n, p)
        The predictors.
    basis : ndarray of shape (p, d)
        Of the central subspace.
    """

    y: Ints
    X: Floats
    basis: Floats


def make_model(
    model: str,
    n: int = 500,
    p: int = 10,
    *,
    rotate: bool = False,
    random_state: int | np.random.Generator | None = 0,
) -> Simulated:
    """Draw y = sign{f(x) + 0.2ε} from a model of the paper's section 5.

    Parameters
    ----------
    model : {"I", "II", "III", "IV", "V"}
        Which f. Each depends on the first two predictors.
    n, p : int
        The numbers of rows and of predictors, which are independent and standard normal.
    rotate : bool, default False
        Whether to turn the predictors at random, so that each direction uses them all.
    random_state : int or Generator, default 0
        The seed.

    Returns
    -------
    Simulated
    """
    if model not in _MODELS:
        raise ValueError(f"model must be one of {', '.join(map(repr, _MODELS))}; got {model!r}.")
    if n < 1 or p < 2:
        raise ValueError(f"The models need n ≥ 1 and p ≥ 2; got n = {n}, p = {p}.")
    rng = np.random.default_rng(random_state)
    x = rng.standard_normal((n, p))
    y = np.where(_MODELS[model](x[:, 0], x[:, 1]) + 0.2 * rng.standard_normal(n) > 0, 1, -1)
    basis = np.eye(p, 2)
    if rotate:
        q, r = np.linalg.qr(rng.standard_normal((p, p)))
        rotation = q * np.sign(np.diag(r))  # the signs make it uniform
        x, basis = x @ rotation.T, rotation @ basis
    return Simulated(y, x, basis)


def fetch_coimbra(
    path: str | os.PathLike[str] | None = None, *, cache: str | os.PathLike[str] | None = None
) -> "pd.DataFrame":
    """The Breast Cancer Coimbra table of section 6 (Patrício et al., 2018; doi:10.24432/C52P59).

    It has 116 rows, nine predictors and the response ``Classification``: 1 for a control, 2 for a patient.
    The UCI Machine Learning Repository distributes it under the licence CC BY 4.0, so credit its authors.

    Parameters
    ----------
    path : str or path-like, optional
        A local copy, or a folder that holds one as ``coimbra.csv`` or ``dataR2.csv``. By default, such a
        copy in the folder that the environment variable SDRBINARY_DATA names, if there is one.
    cache : str or path-like, optional
        Where the file is downloaded to, once, without a local copy. By default, the user's cache folder.

    Returns
    -------
    DataFrame
        The table, whose cells have been verified against a checksum.
    """
    import pandas as pd
    import pooch

    file = _local_coimbra(path)
    if file is None:
        folder = pooch.os_cache("sdrbinary") if cache is None else cache
        try:
            file = Path(pooch.retrieve(COIMBRA_URL, COIMBRA_SHA256, "coimbra.csv", folder))
        except OSError as error:
            raise OSError(
                f"The Coimbra table could not be downloaded into {folder} ({error}). Get {COIMBRA_URL} some "
                "other way, and pass its path to fetch_coimbra."
            ) from error
    table = pd.read_csv(file)
    if (found := cells_checksum(table)) != COIMBRA_CELLS_SHA256:
        raise ValueError(
            f"{file} is not the Coimbra table: its cells have the SHA256 checksum {found}, not "
            f"{COIMBRA_CELLS_SHA256}."
        )
    return table


def cells_checksum(table: "pd.DataFrame") -> str:
    text = table.to_csv(index=False, lineterminator="\n", float_format="%.10g")
    return hashlib.sha256(text.encode()).hexdigest()


def _local_coimbra(path: str | os.PathLike[str] | None) -> Path | None:
    place = os.environ.get("SDRBINARY_DATA") if path is None else path
    if path is None and not place:
        return None
    root = Path(place or "").expanduser()
    file = next((f for f in (root, root / "coimbra.csv", root / "dataR2.csv") if f.is_file()), None)
    if file is None and path is not None:
        raise FileNotFoundError(
            f"{root} is neither a file nor a folder that holds coimbra.csv or dataR2.csv."
        )
    return file
