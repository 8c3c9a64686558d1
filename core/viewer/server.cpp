#include "core/viewer/server.h"

#include <fmt/core.h>
#include <httplib.h>

#include <random>

#include "core/base/signals.h"
#include "core/base/text.h"
#include "core/io/json_input.h"
#include "core/target/local_tasks.h"
#include "core/viewer/page_files.h"

namespace tensorloupe::viewer {
namespace {

using namespace std::chrono_literals;

constexpr const char* kLoopback = "127.0.0.1";
constexpr std::size_t kThreads = 12;
constexpr std::size_t kLargestRequest = 1 << 20;

std::string random_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

// In a time that does not tell how much of it is right.
bool starts_with_secret(std::string_view text, std::string_view secret) {
  int differences = text.size() < secret.size() ? 1 : 0;
  for (std::size_t i = 0; i < std::min(text.size(), secret.size()); ++i) differences |= text[i] ^ secret[i];
  return differences == 0;
}

// Any port will do, as SSH may forward another. Any other name may be a stranger's that resolves to us.
bool is_from_own_page(const httplib::Request& request) {
  const std::string host = request.get_header_value("Host");
  const std::size_t colon = host.ends_with(']') ? std::string::npos : host.rfind(':');
  const std::string name = host.substr(0, colon);
  return (name == kLoopback || name == "localhost" || name == "[::1]") &&
         (colon == std::string::npos || parse_integer(host.substr(colon + 1))) &&
         (!request.has_header("Origin") || request.get_header_value("Origin") == "http://" + host);
}

// Its constructor ignores SIGPIPE for the whole process, which is not ours. Our threads block it instead.
std::unique_ptr<httplib::Server> make_http_server() {
  struct sigaction before{};
  sigaction(SIGPIPE, nullptr, &before);
  auto server = std::make_unique<httplib::Server>();
  sigaction(SIGPIPE, &before, nullptr);
  return server;
}

Reply reply_or_failure(const std::function<Reply()>& work) {
  try {
    return work();
  } catch (const Cancelled&) {
    return {{{"is_stale", true}}};
  } catch (const nlohmann::json::exception&) {
    return {{{"failure", {{"cause", "the request is malformed"}, {"way_out", "reload the page"}}}}};
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    return {{{"failure", {{"cause", printable(error.cause())}, {"way_out", printable(error.way_out())}}}}};
  }
}

// A line of JSON, padded to a multiple of 8 bytes, and then the numbers as float64.
void send(const Reply& reply, httplib::DataSink& sink) {
  std::string line = json::text(reply.object);
  line.append(7 - (line.size() % 8), ' ') += '\n';
  sink.write(line.data(), line.size());
  if (!reply.numbers.empty())
    sink.write(reinterpret_cast<const char*>(reply.numbers.data()), reply.numbers.size() * sizeof(double));
  sink.done();
}

}  // namespace

Server::Server(int port, Handler handler)
    : handler_(std::move(handler)),
      root_("/" + random_token() + "/"),
      one_time_path_(fmt::format("/open-{:08x}", std::random_device()())),
      http_(make_http_server()) {
  http_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // The default lets a second server share the port.
  http_->set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  // An idle connection would hold a thread, and with it the debugger's exit.
  http_->set_keep_alive_max_count(1).set_keep_alive_timeout(1).set_read_timeout(1).set_write_timeout(2);
  http_->set_tcp_nodelay(true).set_payload_max_length(kLargestRequest);
  add_routes();

  port_ = port == 0 ? http_->bind_to_any_port(kLoopback) : http_->bind_to_port(kLoopback, port) ? port : -1;
  if (port_ < 0) {
    throw Error(ErrorKind::Usage,
                fmt::format("cannot listen on port {}: {}", port, std::generic_category().message(errno)),
                "give another --port, or leave it out to take a free one");
  }
  const SignalsBlocked blocked;
  listening_ = std::async(std::launch::async, [this] { http_->listen_after_bind(); });
  // Before that, `stop` would do nothing.
  while (!http_->is_running() && listening_.wait_for(1ms) == std::future_status::timeout) continue;
}

Server::~Server() {
  is_ending_ = true;
  http_->stop();
  listening_.wait();
}

std::string Server::url() const { return fmt::format("http://{}:{}{}", kLoopback, port_, root_); }

std::string Server::one_time_url() {
  is_one_time_path_valid_ = true;
  return fmt::format("http://{}:{}{}", kLoopback, port_, one_time_path_);
}

void Server::add_routes() {
  using Handled = httplib::Server::HandlerResponse;
  http_->set_default_headers(
      {{"Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"},
       {"Cache-Control", "no-store"},
       {"Referrer-Policy", "same-origin"},
       {"X-Content-Type-Options", "nosniff"}});
  http_->set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
    if (is_from_own_page(request) && starts_with_secret(request.path, root_)) {
      // Compressing a file takes longer than sending it.
      const_cast<httplib::Request&>(request).headers.erase("Accept-Encoding");
      return Handled::Unhandled;
    }
    if (request.path == one_time_path_ && is_from_own_page(request) &&
        may_be_own_connection(request.remote_addr, request.remote_port, port_) &&
        is_one_time_path_valid_.exchange(false)) {
      response.set_redirect(root_);
      return Handled::Handled;
    }
    response.status = 403;
    response.set_content(
        "Open the whole URL that tensorloupe printed, on this machine or through a forwarded port.\n",
        "text/plain");
    return Handled::Handled;
  });
  http_->Get(root_ + "([a-z_.]{0,40})", [](const httplib::Request& request, httplib::Response& response) {
    const std::string name = request.matches.length(1) == 0 ? "index.html" : request.matches.str(1);
    const auto file = std::ranges::find(page_files(), name, &PageFile::name);
    if (file == page_files().end()) {
      response.status = 404;
      return;
    }
    response.set_content(file->text.data(), file->text.size(),
                         name.ends_with(".js")    ? "text/javascript"
                         : name.ends_with(".css") ? "text/css"
                                                  : "text/html");
  });
  // Only while it writes a body can a handler see that the page has gone.
  http_->Post(root_ + "([a-z]{1,40})", [this](const httplib::Request& request, httplib::Response& response) {
    response.set_chunked_content_provider(
        "application/octet-stream",
        [this, name = request.matches.str(1), body = request.body](std::size_t, httplib::DataSink& sink) {
          const auto is_abandoned = [&] { return is_ending_ || !sink.is_writable(); };
          send(reply_or_failure([&] { return handler_(name, parse_bounded_json(body), is_abandoned); }),
               sink);
          return true;
        });
  });
}

}  // namespace tensorloupe::viewer
