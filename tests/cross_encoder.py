"""Makes an ONNX file of a real BERT cross-encoder, for hubs and mirrors that hold only its safetensors."""

import shutil

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

NAME = "cross-encoder/ms-marco-MiniLM-L6-v2"
LAYERS, HEADS, WIDTH = 6, 12, 384


def export(folder):
    weights, nodes, constants = load_file(hf_hub_download(NAME, "model.safetensors")), [], []

    def op(kind, *inputs, **attributes):
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(constants)}"))
            names.append(value if isinstance(value, str) else constants[-1].name)
        nodes.append(helper.make_node(kind, names, [f"n{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def dense(x, name):
        return op("Add", op("MatMul", x, weights[f"{name}.weight"].T), weights[f"{name}.bias"])

    def norm(x, name):
        return op(
            "LayerNormalization", x, *(weights[f"{name}.LayerNorm.{p}"] for p in ("weight", "bias")), epsilon=1e-12
        )

    def heads(x, order):
        return op("Transpose", op("Reshape", x, [-1, HEADS, WIDTH // HEADS]), perm=order)

    positions = op("Range", 0, op("Size", "input_ids"), 1)
    lookups = {"word": "input_ids", "token_type": "token_type_ids", "position": positions}
    parts = [op("Gather", weights[f"bert.embeddings.{kind}_embeddings.weight"], ids) for kind, ids in lookups.items()]
    x = norm(op("Sum", *parts), "bert.embeddings")
    for layer in (f"bert.encoder.layer.{n}" for n in range(LAYERS)):
        query, key, value = (dense(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value"))
        scores = op(
            "Div", op("MatMul", heads(query, [1, 0, 2]), heads(key, [1, 2, 0])), np.float32((WIDTH / HEADS) ** 0.5)
        )
        mixed = op("Transpose", op("MatMul", op("Softmax", scores), heads(value, [1, 0, 2])), perm=[1, 0, 2])
        attended = dense(op("Reshape", mixed, [1, -1, WIDTH]), f"{layer}.attention.output.dense")
        x = norm(op("Add", x, attended), f"{layer}.attention.output")
        wide = op("Gelu", dense(x, f"{layer}.intermediate.dense"))
        x = norm(op("Add", x, dense(wide, f"{layer}.output.dense")), f"{layer}.output")
    logits = dense(op("Tanh", dense(op("Gather", x, 0, axis=1), "bert.pooler.dense")), "classifier")

    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, "n"]) for name in ("input_ids", "token_type_ids")
    ]
    graph = helper.make_graph(
        nodes, "bert", inputs, [helper.make_tensor_value_info(logits, TensorProto.FLOAT, [1, 1])], constants
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9), folder / "model.onnx"
    )
    shutil.copy(hf_hub_download(NAME, "tokenizer.json"), folder)
    return str(folder)
