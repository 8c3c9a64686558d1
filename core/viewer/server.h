#pragma once

#include <atomic>
#include <future>

#include "core/viewer/pictures.h"

namespace httplib {
class Server;
}

namespace tensorloupe::viewer {

// Serves the page's files and its requests, on loopback, to whoever has the token in the URL.
class Server {
 public:
  // Runs on the server's threads. `is_abandoned` holds once the page no longer waits, or the server ends.
  using Handler = std::function<Reply(const std::string& name, const nlohmann::json& request,
                                      const std::function<bool()>& is_abandoned)>;

  // Throws if the port cannot be had.
  Server(int port, Handler handler);
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  int port() const { return port_; }
  std::string url() const;

  // One without the token, for a command line, which every user can read. It leads to `url` once, and only
  // for a process of our own user.
  std::string one_time_url();

 private:
  void add_routes();

  Handler handler_;
  std::string root_;  // "/TOKEN/"
  std::string one_time_path_;
  std::atomic<bool> is_one_time_path_valid_ = false;
  std::atomic<bool> is_ending_ = false;
  std::unique_ptr<httplib::Server> http_;
  int port_;
  std::future<void> listening_;
};

}  // namespace tensorloupe::viewer
