"""Classification methods with R's numbers and scikit-learn's interface."""

from separatrix import datasets, plot
from separatrix._base.config import show_config
from separatrix._base.exceptions import *
from separatrix._base.model_files import load, save
from separatrix._base.summary import Summary
from separatrix._base.table import Table
from separatrix.ensembles import *
from separatrix.evaluation import *
from separatrix.generative import *
from separatrix.linear import *
from separatrix.neural import *
from separatrix.selection import *
from separatrix.svm import *
from separatrix.trees import *
