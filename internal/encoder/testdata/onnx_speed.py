"""Prints ONNX Runtime's tokens/s on the work of BenchmarkEmbed: one unpadded text on each core.

usage: python onnx_speed.py [CORES]    (pip install sentence-transformers onnx onnxruntime)
"""
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModel

from fixture import EMBEDDER

SECONDS = 1


class States(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.bert = AutoModel.from_pretrained(EMBEDDER[0], revision=EMBEDDER[1], attn_implementation="eager")

    def forward(self, ids):
        return self.bert(input_ids=ids).last_hidden_state


def export(folder):
    """Fuses attention, GELU and layer norm before quantising, which gives the faster graph."""
    fp32, int8 = f"{folder}/fp32.onnx", f"{folder}/int8.onnx"
    example = torch.ones(1, 16, dtype=torch.long)
    torch.onnx.export(States().eval(), (example,), fp32, input_names=["ids"], dynamic_axes={"ids": {1: "tokens"}}, dynamo=False)
    optimize_model(fp32, model_type="bert", num_heads=12, hidden_size=384, opt_level=0).save_model_to_file(fp32)
    quantize_dynamic(fp32, int8, op_types_to_quantize=["Attention", "MatMul"], per_channel=True,
                     extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})
    return {"fp32": fp32, "int8": int8}


def speed(session, tokens):
    feed = {"ids": np.random.default_rng(1).integers(30000, size=(1, tokens))}
    session.run(None, feed)
    start, runs = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < SECONDS:
        session.run(None, feed)
        runs += 1
    return runs * tokens / elapsed


if __name__ == "__main__":
    cores = int(sys.argv[1]) if sys.argv[1:] else os.cpu_count()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cores) as pool:
        for name, path in export(folder).items():
            session = onnxruntime.InferenceSession(path, options)
            for tokens in 16, 50, 128, 200:
                print(f"{name}/{tokens}\t{sum(pool.map(speed, [session] * cores, [tokens] * cores)):.0f} tokens/s")
