#include "sink/compression.hpp"

#include <new>

#include "base/units.hpp"

#ifdef FIFOMUX_HAVE_ZLIB
#define ZLIB_CONST
#include <zlib.h>
#endif
#ifdef FIFOMUX_HAVE_SNAPPY
#include <snappy.h>
#endif

namespace fifomux {

#ifdef FIFOMUX_HAVE_ZLIB

struct Gzip::Stream : z_stream {};

bool Gzip::is_available() { return true; }

Gzip::Gzip() : stream_(std::make_unique<Stream>()) {
  constexpr int kWindowWithGzipHeader = 15 + 16;
  if (deflateInit2(stream_.get(), Z_BEST_SPEED, Z_DEFLATED, kWindowWithGzipHeader, 8,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

Gzip::~Gzip() { deflateEnd(stream_.get()); }

std::string Gzip::add(std::string_view text, Last last) {
  constexpr uInt kStep = 32 * kKiB;
  stream_->next_in = reinterpret_cast<const Bytef*>(text.data());
  stream_->avail_in = static_cast<uInt>(text.size());
  std::string packed;
  do {
    packed.resize(packed.size() + kStep);
    stream_->next_out = reinterpret_cast<Bytef*>(&packed[packed.size() - kStep]);
    stream_->avail_out = kStep;
    deflate(stream_.get(), last == Last::kYes ? Z_FINISH : Z_NO_FLUSH);
  } while (stream_->avail_out == 0);
  packed.resize(packed.size() - stream_->avail_out);
  return packed;
}

#else

struct Gzip::Stream {};

bool Gzip::is_available() { return false; }

Gzip::Gzip() { require_library(Compression::kGzip); }

Gzip::~Gzip() = default;

std::string Gzip::add(std::string_view /*text*/, Last /*last*/) { return {}; }

#endif

void require_library(Compression compression) {
  if (compression == Compression::kGzip && !Gzip::is_available()) {
    throw SettingError("gzip needs zlib; install it and build fifomux again");
  }
#ifndef FIFOMUX_HAVE_SNAPPY
  if (compression == Compression::kSnappy) {
    throw SettingError("remote-write needs snappy; install it and build fifomux again");
  }
#endif
}

std::string compress(std::string_view text, Compression compression) {
  if (compression == Compression::kGzip) return Gzip().add(text, Gzip::Last::kYes);
#ifdef FIFOMUX_HAVE_SNAPPY
  if (compression == Compression::kSnappy) {
    std::string packed;
    snappy::Compress(text.data(), text.size(), &packed);
    return packed;
  }
#endif
  return std::string(text);
}

}  // namespace fifomux
