#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/units.hpp"
#include "sink/compression.hpp"
#include "sink/url.hpp"

namespace fifomux {

class LineFormat;
class TotalsFormat;

struct StdoutSettings {};

struct TcpSettings {
  /// Returns what has to be sent first on a connection that would otherwise open with these bytes.
  using Prefix = std::string_view (*)(std::string_view first_bytes);

  Endpoint endpoint;
  Duration resend{};
  Duration timeout{};
  Duration max_age{};
  Prefix prefix = nullptr;
};

// The HTTP transport cannot read records or response bodies. A format reads these out of them.

/// What a receiver has said in the body of its response.
struct Answer {
  std::uint64_t rejected = 0;  // points that it rejected, though it took the request
  std::string message;
};

/// What a record is of, in hashes.
struct RecordIdentity {
  std::uint64_t series = 0;  // records that must stay in order have the same
  std::uint64_t metric = 0;
  std::optional<WallTime> time;  // if it is one sample
  bool is_native = false;        // a histogram in the form that some receivers refuse
};

/// Where an HTTP sink's secret headers come from.
struct Credentials {
  [[nodiscard]] bool has_files() const { return token_file || basic_auth_file || headers_file; }

  std::optional<std::string> token_file;
  std::optional<std::string> basic_auth_file;
  std::optional<std::string> headers_file;
  // In the environment, for what no file gives.
  std::string token_variable;
  std::string headers_variable;  // a=1,b=2, with %XX in the values
};

/// A protocol's own headers, and those of the credentials as they were last read.
struct HttpHeaders {
  std::vector<std::string> lines;
  std::vector<std::string> secrets;  // in those lines
  bool file_was_empty = false;       // the headers_file
};

struct HttpSettings {
  std::string url;
  std::string url_for_unrepeatable;  // they are posted apart
  std::vector<std::string> protocol_headers;
  Compression compression = Compression::kNone;
  /// Without this, an error's body is taken for text, and a success's is ignored.
  Answer (*read_answer)(long status, std::string_view body) = nullptr;
  RecordIdentity (*identify)(std::string_view record) = nullptr;
  // Remedies, for wrong credentials and for a wrong path.
  std::string_view if_unauthorized;
  std::string_view if_not_found;
  Duration timeout{};
  Duration max_age{};
  Credentials credentials;
  std::string ca_file;
  std::string certificate_file;  // these two are the client's own
  std::string key_file;
  HttpHeaders headers;  // from prepare_sinks() on
};

struct ScrapeSettings {
  /// What the first scrape shows of a counter that was born after another scrape.
  enum class Start : std::uint8_t { kValue, kZero };

  Endpoint endpoint;
  Duration timeout{};
  std::size_t clients = 0;
  Start start = Start::kValue;
};

enum class HistogramForm : std::uint8_t { kClassic, kNative };

struct StoreSettings {
  std::size_t max_series = 1'000'000;
  Duration expire = std::chrono::minutes(15);
  HistogramForm histograms = HistogramForm::kClassic;  // for those that can have either
};

struct TotalsSettings {
  StoreSettings store;
  Duration repeat = std::chrono::seconds(30);
};

/// All that a sink's URL says, checked.
struct SinkPlan {
  /// The same for every spelling and tuning of one receiver and format. A reload keeps a sink whose
  /// name is the same, so it must include every option that Sink::start() cannot change.
  std::string name;
  std::variant<StdoutSettings, TcpSettings, HttpSettings, ScrapeSettings> way;
  // A sink that pushes has one of these two.
  std::shared_ptr<const LineFormat> line_format;
  std::function<std::unique_ptr<TotalsFormat>()> make_totals_format;
  TotalsSettings totals;
  std::string remark;         // for --check
  bool over_network = false;  // it pushes over one, and so can be spooled
  bool takes_stacks = false;
};

}  // namespace fifomux
