"""The console fetches nothing from the internet unless the user asks it to download the face models."""

from doorface.errors import DoorfaceError
from doorface_trainer.networks.profile_models import BUILT_IN_PROFILES
from doorface_trainer.networks.weights import NETWORKS
from doorface_trainer.site.folder import Site
from doorface_trainer.site.settings import read_settings


class ModelsMissing(DoorfaceError):
    pass


def require_models(site: Site) -> None:
    """Call it before anything that loads the site's models, which would otherwise download them."""
    settings = read_settings(site)
    if settings.profile in BUILT_IN_PROFILES or settings.weights or any(site.recovered_models.glob("learned/[!.]*")):
        return
    from huggingface_hub import try_to_load_from_cache  # slow to import

    if not all(isinstance(try_to_load_from_cache(each.repository, each.filename), str) for each in NETWORKS.values()):
        raise ModelsMissing("the face models are not on this computer")
