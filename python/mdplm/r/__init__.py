"""The bridge to R: tables in both directions, draws for coda, and R's classical models.

Importing this needs neither R nor rpy2. Calling it needs both.
"""

from mdplm.r.convert import from_r, to_mcmc_list, to_r
from mdplm.r.models import RModel, glm, glmer, lmer

__all__ = ["RModel", "from_r", "glm", "glmer", "lmer", "to_mcmc_list", "to_r"]
