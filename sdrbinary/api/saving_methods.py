"""The methods of a fit that keep it, or hand it to R."""

import os
from typing import Any

from sdrbinary.api.likelihood import Fitted
from sdrbinary.core.threads import serial_blas
from sdrbinary.record.encoding import Tree
from sdrbinary.record.fields import fields_of, require_expressed
from sdrbinary.record.json_file import write_json


class SavingMethods(Fitted):
    @serial_blas()
    def _fields(self, rows: bool, row_names: bool = False) -> Tree:
        return fields_of(self, rows, row_names)

    def _complete_fields(self, rows: bool) -> Tree:
        """R can be handed a column that the recipe cannot make, but a file must stand alone."""
        require_expressed(fields := self._fields(rows), self._design)
        return fields

    def save(self, path: str | os.PathLike[str], rows: bool = False) -> None:
        """Write the fit to a JSON file, which `sdrbinary.load` and R's ``read_fit`` read.

        The file takes the place of an older one only once it is whole.

        Parameters
        ----------
        path : str or path
            Where to write.
        rows : bool, default False
            Whether to keep each row's scores, risks, class and weight, which the score plots need.

        Raises
        ------
        ValueError
            If a term in use calls a function that the file cannot express, such as one of your own.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> y, X, _ = sdr.datasets.make_model("I", 300, 5, random_state=0)
        >>> fit = sdr.wopg(y, X)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     fit.save(pathlib.Path(folder) / "fit.json")
        ...     loaded = sdr.load(pathlib.Path(folder) / "fit.json")
        >>> np.allclose(loaded.predict(X), fit.predict(X))
        True
        """
        write_json(self._complete_fields(rows), path)

    def to_r(self, *, rows: bool = True, row_names: bool = False) -> Any:
        """This fit as an object of class ``sdrbinary`` in the embedded R. It needs rpy2.

        Parameters
        ----------
        rows : bool, default True
            Whether to keep each row's scores, risks, class and weight.
        row_names : bool, default False
            Whether to keep each row's label too.

        Returns
        -------
        rpy2.robjects.ListVector
            The object, whose R methods are registered.
        """
        from sdrbinary.r_compat.export import to_r

        return to_r(self._fields(rows, row_names))

    def to_rds(self, path: str | os.PathLike[str], *, rows: bool = True, row_names: bool = False) -> None:
        """Write that object to a file for R's ``readRDS``. It needs rpy2, which `save` does not.

        Parameters
        ----------
        path : str or path
            Where to write.
        rows : bool, default True
            Whether to keep each row's scores, risks, class and weight.
        row_names : bool, default False
            Whether to keep each row's label too.
        """
        from sdrbinary.r_compat.export import to_rds

        to_rds(self._fields(rows, row_names), path)
