"""Writes the model, its labels and a photograph into the current folder."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from safetensors.numpy import load_file
from sklearn.datasets import load_sample_image

MODEL, LABELS = "timm/resnet18.a1_in1k", "microsoft/resnet-50"


class ResNet18:
    """The published weights as an ONNX graph, from the bytes of an image to each class's chance."""

    def __init__(self) -> None:
        self.weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
        self.weights["mean"] = 255 * np.array([0.485, 0.456, 0.406], np.float32)
        self.weights["spread"] = 255 * np.array([0.229, 0.224, 0.225], np.float32)
        self.nodes: list[onnx.NodeProto] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def convolve(self, x: str, kernel: str, norm: str, stride: int = 1) -> str:
        pads = [self.weights[f"{kernel}.weight"].shape[-1] // 2] * 4
        x = self.add("Conv", x, f"{kernel}.weight", strides=[stride] * 2, pads=pads)
        parts = ["weight", "bias", "running_mean", "running_var"]
        return self.add("BatchNormalization", x, *(f"{norm}.{part}" for part in parts))

    def block(self, x: str, name: str) -> str:
        stride = 2 if f"{name}.downsample.0.weight" in self.weights else 1
        y = self.add("Relu", self.convolve(x, f"{name}.conv1", f"{name}.bn1", stride))
        y = self.convolve(y, f"{name}.conv2", f"{name}.bn2")
        if stride == 2:
            x = self.convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.add("Relu", self.add("Add", x, y))

    def model(self) -> onnx.ModelProto:
        x = self.add("Sub", self.add("Cast", "image", to=TensorProto.FLOAT), "mean")
        x = self.add("Transpose", self.add("Div", x, "spread"), perm=[0, 3, 1, 2])
        x = self.add("Relu", self.convolve(x, "conv1", "bn1", 2))
        x = self.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for block in range(8):
            x = self.block(x, f"layer{1 + block // 2}.{block % 2}")
        x = self.add("Flatten", self.add("GlobalAveragePool", x))
        x = self.add("Gemm", x, "fc.weight", "fc.bias", transB=1)
        self.nodes.append(helper.make_node("Softmax", [x], ["chances"]))
        used = sorted({name for node in self.nodes for name in node.input} & self.weights.keys())
        graph = helper.make_graph(
            self.nodes,
            "resnet18",
            [helper.make_tensor_value_info("image", TensorProto.UINT8, [1, 224, 224, 3])],
            [helper.make_tensor_value_info("chances", TensorProto.FLOAT, [1, 1000])],
            [numpy_helper.from_array(self.weights[name], name) for name in used],
        )
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def main() -> None:
    onnx.save(ResNet18().model(), "resnet18.onnx")
    labels = json.loads(Path(hf_hub_download(LABELS, "config.json")).read_bytes())["id2label"]
    Path("labels.txt").write_text("".join(f"{labels[str(at)]}\n" for at in range(1000)), "utf-8")
    photograph = Image.fromarray(load_sample_image("china.jpg")).resize((384, 256))
    np.save("scene.npy", np.asarray(photograph))


if __name__ == "__main__":
    main()
