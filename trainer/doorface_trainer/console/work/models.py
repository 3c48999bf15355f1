"""The console fetches nothing from the internet unless the user asks it to download the face models.

The set-up scripts download them beforehand, by running this module on the site folder.
"""

import sys
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface_trainer.networks.profile_models import BUILT_IN_PROFILES
from doorface_trainer.networks.weights import NETWORKS
from doorface_trainer.site.building import site_models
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


def _download(site: Site) -> None:
    try:
        require_models(site)
    except ModelsMissing:
        print("Downloading the face models from huggingface.co", file=sys.stderr)
        site_models(site)


if __name__ == "__main__":
    try:
        _download(Site(Path(sys.argv[1]).absolute()))
    except DoorfaceError:
        print("The face models are not on this computer yet. The console will offer to get them.", file=sys.stderr)
