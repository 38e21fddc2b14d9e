// Sends one depth image of a ball, and scores a ring of views around it: next_view [HOST:PORT]
#include <grpcpp/grpcpp.h>

#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "nextview/v1/nextview.grpc.pb.h"

namespace nv = nextview::v1;
using Stub = nv::NextView::Stub;
using Pose = std::array<double, 16>;  // row-major: from Eigen, copy through Matrix<double, 4, 4, RowMajor>

constexpr int kWidth = 160, kHeight = 120, kViews = 12;
constexpr double kFocal = 130, kCx = 79.5, kCy = 59.5, kRadiusM = 0.3, kDistanceM = 1.2;

// A level camera that faces the origin. The columns are its right, down and forward, then its position.
Pose WorldFromCamera(double azimuth) {
  const double c = std::cos(azimuth), s = std::sin(azimuth);
  return {-s, 0, -c, kDistanceM * c, c, 0, -s, kDistanceM * s, 0, -1, 0, 0, 0, 0, 0, 1};
}

// Stands in for a sensor. Rays that miss the ball read +inf: nothing in range.
std::vector<float> DepthM() {
  std::vector<float> depth;
  for (int v = 0; v < kHeight; ++v) {
    for (int u = 0; u < kWidth; ++u) {
      const double ray = 1 + std::pow((u - kCx) / kFocal, 2) + std::pow((v - kCy) / kFocal, 2);
      const double reach = kDistanceM * kDistanceM * (1 - ray) + ray * kRadiusM * kRadiusM;
      depth.push_back(reach > 0 ? (kDistanceM - std::sqrt(reach)) / ray : INFINITY);
    }
  }
  return depth;
}

// Arrays travel little-endian, as x86 and Arm hold them.
template <typename T>
std::string Bytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

class Scene {
 public:
  explicit Scene(const std::string& address)
      : stub_(nv::NextView::NewStub(grpc::CreateChannel(address, grpc::InsecureChannelCredentials()))) {
    std::random_device entropy;  // whoever knows the id can use the scene
    for (int i = 0; i < 32; ++i) id_ += "0123456789abcdef"[entropy() % 16];
  }

  // NOT_FOUND means that the server has restarted: a real client then opens the scene and observes again.
  template <typename Request, typename Reply>
  Reply Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*), Request request) {
    request.set_scene_id(id_);
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(10));
    context.AddMetadata("nextview-scene", id_);
    if (const char* token = std::getenv("NEXTVIEW_TOKEN")) {
      context.AddMetadata("authorization", std::string("Bearer ") + token);
    }
    Reply reply;
    const grpc::Status status = (*stub_.*method)(&context, request, &reply);
    if (!status.ok()) throw std::runtime_error(status.error_message());
    return reply;
  }

 private:
  std::unique_ptr<Stub> stub_;
  std::string id_;
};

int main(int argc, char** argv) try {
  std::vector<Pose> ring;
  for (int i = 0; i < kViews; ++i) ring.push_back(WorldFromCamera(2 * M_PI * i / kViews));

  Scene scene(argc > 1 ? argv[1] : "127.0.0.1:50051");
  scene.Call(&Stub::OpenScene, nv::OpenSceneRequest());

  nv::ObserveRequest observe;
  nv::Observation& observation = *observe.add_observations();
  observation.set_id(0);
  observation.mutable_world_from_sensor()->Add(ring[0].begin(), ring[0].end());
  observation.mutable_depth()->set_float32(Bytes(DepthM()));
  nv::Intrinsics& camera = *observation.mutable_depth()->mutable_camera();
  camera.set_width(kWidth);
  camera.set_height(kHeight);
  camera.set_fx(kFocal);
  camera.set_fy(kFocal);
  camera.set_cx(kCx);
  camera.set_cy(kCy);
  scene.Call(&Stub::Observe, observe);

  nv::ScoreCandidatesRequest score;
  for (int axis = 0; axis < 3; ++axis) {
    score.mutable_target()->add_center(0);
    score.mutable_target()->add_extents(2.2 * kRadiusM);
  }
  score.set_world_from_candidates(Bytes(ring));
  const nv::Scores scores = scene.Call(&Stub::ScoreCandidates, score);
  scene.Call(&Stub::CloseScene, nv::CloseSceneRequest());

  std::vector<float> rri(scores.rri().size() / sizeof(float));
  std::memcpy(rri.data(), scores.rri().data(), scores.rri().size());
  for (int i = 0; i < kViews; ++i) std::printf("%3d degrees: RRI %.4f\n", 360 * i / kViews, rri.at(i));
  std::printf("%.0f%% covered, %s\n", 100 * scores.coverage(), nv::Status_Name(scores.status()).c_str());
  if (scores.has_best()) std::printf("Best: %d degrees\n", 360 * scores.best() / kViews);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
