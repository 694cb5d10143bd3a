// RUN: xdsl-onnx-opt %s --onnx-to-torch --check-input '[7,8,8,1,8]' | FileCheck %s

// Each token is compared with the whole pool at once.
// CHECK-LABEL: func.func @unigrams
// CHECK: torch.aten.eq.Tensor {{.*}} -> !torch.vtensor<[1,5,2],i1>
// CHECK: torch.aten.scatter_reduce.two
func.func @unigrams(%x: tensor<5xi64>) -> tensor<2xf32> {
  %y = "onnx.TfIdfVectorizer"(%x) {
    mode = "TF", min_gram_length = 1 : si64, max_gram_length = 1 : si64, max_skip_count = 0 : si64,
    pool_int64s = [7, 8], ngram_counts = [0], ngram_indexes = [1, 0]}
    : (tensor<5xi64>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
