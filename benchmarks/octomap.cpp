// The unknown-voxel gain on an OctoMap tree, for octomap.py. Lengths are in voxels.
#include <octomap/octomap.h>

// `odds` is a grid of `shape`: above 0 occupied, below 0 free, and 0 unknown.
extern "C" octomap::OcTree* make_tree(const int16_t* odds, const int64_t* shape) {
  auto* tree = new octomap::OcTree(1.0);
  for (int x = 0; x < shape[0]; ++x)
    for (int y = 0; y < shape[1]; ++y)
      for (int z = 0; z < shape[2]; ++z, ++odds)
        if (*odds) tree->updateNode(octomap::point3d(x + 0.5, y + 0.5, z + 0.5), *odds > 0);
  tree->prune();
  return tree;
}

// The distinct unknown voxels of `box` (two corners) that the segments cross before an occupied one.
extern "C" int64_t count_unknown(const octomap::OcTree* tree, const int64_t* box, const double* segments,
                                 int64_t count) {
  static octomap::KeyRay ray;  // it allocates 100,000 keys
  octomap::KeySet unknown;
  const auto low = tree->coordToKey(box[0], box[1], box[2]), high = tree->coordToKey(box[3], box[4], box[5]);
  for (const double* s = segments; s < segments + 6 * count; s += 6) {
    const octomap::point3d start(s[0], s[1], s[2]), end(s[3], s[4], s[5]);
    tree->computeRayKeys(start, end, ray);
    ray.addKey(tree->coordToKey(end));  // which computeRayKeys leaves out
    for (const auto& key : ray) {
      if (const auto* node = tree->search(key)) {
        if (tree->isNodeOccupied(node)) break;
        continue;
      }
      bool inside = true;
      for (int axis = 0; axis < 3; ++axis) inside &= low[axis] <= key[axis] && key[axis] < high[axis];
      if (inside) unknown.insert(key);
    }
  }
  return unknown.size();
}

extern "C" void free_tree(octomap::OcTree* tree) { delete tree; }
