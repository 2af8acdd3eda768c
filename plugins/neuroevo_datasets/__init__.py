"""Named data sets, and the user's own files."""

import neuroevo
from neuroevo_datasets.files import Images, TableFile
from neuroevo_datasets.idx import IdxFolder
from neuroevo_datasets.mnist import Mnist, Mnist5k, Mnist6k, Mnist24k
from neuroevo_datasets.uci import Heart, Iris, Wine


@neuroevo.hookimpl
def register_sources(register: neuroevo.Register) -> None:
    register("mnist", Mnist)
    register("mnist-5k", Mnist5k)
    register("mnist-6k", Mnist6k)
    register("mnist-24k", Mnist24k)
    register("iris", Iris)
    register("wine", Wine)
    register("heart", Heart)
    register("idx", IdxFolder)
    register("table", TableFile)
    register("images", Images)
