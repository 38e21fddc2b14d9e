import sys

from tests.programs import output

# In a process of its own, as the server that other tests share keeps these settings while it runs.
HOST = """
from concurrent.futures import ThreadPoolExecutor
import torch
from nextview_server.embedded import local_server

def settings():
    with ThreadPoolExecutor(1) as new_thread:
        threads = torch.get_num_threads(), new_thread.submit(torch.get_num_threads).result()
    cudnn = torch.backends.cudnn
    return hash((threads, cudnn.allow_tf32, cudnn.conv.fp32_precision, *torch.get_rng_state().tolist()))

torch.set_num_threads(3)
print(settings())
first, second = local_server(threads=1), local_server(threads=1)
first.__enter__(), second.__enter__()
first.__exit__(None, None, None)
print(torch.backends.cudnn.allow_tf32)
second.__exit__(None, None, None)
print(settings())
"""


def test_the_last_local_server_to_stop_leaves_torch_as_the_first_found_it():
    before, tf32_while_serving, after = output(sys.executable, "-c", HOST).split()
    assert after == before and tf32_while_serving == "False"
