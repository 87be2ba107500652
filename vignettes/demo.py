"""What ``make demo`` runs: the default fit on the Wisconsin breast cancer table that scikit-learn ships."""

from sklearn.datasets import load_breast_cancer

import sdrbinary as sdr

table = load_breast_cancer(as_frame=True)
tumours = table.data.filter(like="mean ").assign(diagnosis=table.target_names[table.target])
print(sdr.wopg("diagnosis ~ .", tumours).summary())
