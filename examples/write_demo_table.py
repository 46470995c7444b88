"""Write scikit-learn's Wisconsin diagnostic breast cancer table to a folder, for `make demo`."""

import sys
from pathlib import Path

from sklearn.datasets import load_breast_cancer

folder = Path(sys.argv[1])
data = load_breast_cancer(as_frame=True)
table = data.data.rename(columns=lambda name: name.replace(" ", "_"))
table["diagnosis"] = data.target_names[data.target]
new = table.sample(20, random_state=0)
table.drop(index=new.index).to_csv(folder / "tumours.csv", index=False)
new.drop(columns="diagnosis").to_csv(folder / "new-tumours.csv", index=False)
